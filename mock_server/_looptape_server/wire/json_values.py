"""JSON as it crosses the wire: decoding, encoding, paths, and reading values whose shape nobody has checked."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

JsonObject = dict[str, Any]
JsonPath = tuple[str | int, ...]

MAX_DEPTH = 128

encode = msgspec.json.Encoder().encode
canonical = msgspec.json.Encoder(order="sorted").encode
_decode = msgspec.json.Decoder().decode
_ESCAPES = re.compile(rb"(?P<half>\\u[dD][89abAB]\w\w(?!\\u[dD][c-fC-F]))|\\.")


def decode(data: bytes | str) -> Any:
    """Parse JSON. Raises ValueError if it is malformed, or nested too deeply for the code that walks it."""
    return decode_each([data], depth=0)[0]


def decode_each(texts: Iterable[bytes | str | msgspec.Raw], depth: int) -> list[Any]:
    """Parse values that stand this many levels deep in some JSON. Raises ValueError as `decode` would for that."""
    too_deep = f"JSON is nested deeper than {MAX_DEPTH} levels"
    try:
        values = list(map(_decode, texts))
    except RecursionError:
        raise ValueError(too_deep) from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    if _is_too_deep(values, MAX_DEPTH - depth):
        raise ValueError(too_deep)
    return values


def _is_too_deep(level: list[Any], levels: int) -> bool:
    """Walk down one level at a time, since recursion is what the limit protects."""
    for _ in range(levels + 1):
        below: list[Any] = []
        for member in level:
            if type(member) is str:  # Most members are.
                continue
            if type(member) is dict:
                below.extend(member.values())
            elif type(member) is list:
                below.extend(member)
        if not below:
            return False
        level = below
    return True


def has_half_surrogate(data: bytes) -> bool:
    """True if JSON text escapes the first half of a surrogate pair, and not the second."""
    return any(escape["half"] for escape in _ESCAPES.finditer(data))


def decode_or(data: bytes | str, default: Any) -> Any:
    """Parse JSON, or return `default` if `decode` refuses it."""
    try:
        return decode(data)
    except ValueError:
        return default


def dumps(value: Any) -> str:
    """Return a value as compact JSON text."""
    return encode(value).decode()


def copy(value: Any) -> Any:
    """Return a deep copy made of plain JSON types."""
    return decode(encode(value))


def as_object(value: Any) -> JsonObject:
    """Return the value if it is an object, and otherwise an empty one."""
    return value if type(value) is dict else {}


def as_list(value: Any) -> list[Any]:
    """Return the value if it is a list, and otherwise an empty one."""
    return value if type(value) is list else []


def as_text(value: Any) -> str:
    """Return the value if it is a string, and otherwise an empty one."""
    return value if type(value) is str else ""


def as_count(value: Any) -> int:
    """Return the value if it is an integer, and otherwise 0. A boolean is not one."""
    return value if type(value) is int else 0


def as_number(value: Any) -> float | None:
    """Return the value if it is a number, and otherwise None. A boolean is not one."""
    return value if type(value) in (int, float) else None


def objects(value: Any) -> list[JsonObject]:
    """Return the members of a list that are objects. A value that is not a list has none."""
    return [member for member in as_list(value) if type(member) is dict]


def without(value: JsonObject, *keys: str) -> JsonObject:
    """Return a shallow copy of an object without these keys."""
    return {key: member for key, member in value.items() if key not in keys}


def show_path(path: JsonPath) -> str:
    """Return a path as text: `("messages", 2, "content")` gives `messages[2].content`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Copy a value, applying `change` to every string that is not a key."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_text(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [map_text(member, change) for member in value]
    return value


def at_path(value: Any, path: JsonPath) -> Any:
    """Return the value at a path. Raises LookupError or TypeError if there is none."""
    for step in path:
        value = value[step]
    return value


def replaced(value: Any, path: JsonPath, new: Any) -> Any:
    """Copy a value with `new` at the path. What is not on the path is shared."""
    if not path:
        return new
    changed = value.copy()
    changed[path[0]] = replaced(value[path[0]], path[1:], new)
    return changed


def walk(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Yield the value and everything inside it, each with its path."""
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from walk(member, (*path, key))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from walk(member, (*path, index))

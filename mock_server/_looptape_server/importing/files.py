"""Read a file as text, and that text as one JSON value or several."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from _looptape_server.cassette.document import MAX_BYTES, CassetteError, MissingCassette, read_bytes
from _looptape_server.wire.json_values import MAX_DEPTH, copy, decode_or

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
"""Files that were joined end to end have a byte order mark each."""
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<half>\\u[dD][89a-fA-F]\w\w)|\\.")
_LAST_WORD = re.compile(r"[\w\\.+-]{0,12}")
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")
"""How gzip, zip and Zstandard begin."""


class Unreadable(CassetteError):
    """What is wrong with a file's content. Whoever knows the file's name puts that before the message."""


class Values(Struct, frozen=True):
    """The JSON values that stand one after another in a file."""

    values: list[Any]
    is_cut: bool = False
    """Whether a last line was left out because it is unfinished."""


def read_source(file: Path) -> bytes:
    """Read a file to import. Raises CassetteError if it is missing or too large."""
    try:
        data = read_bytes(file)
    except MissingCassette as error:
        raise CassetteError(f"{error}, and no trace or log either") from None
    if len(data) > MAX_BYTES:
        limit = f"{MAX_BYTES // 2**20} MiB"
        raise CassetteError(f"{file}: a file to import may have at most {limit}. Split it, or export fewer runs.")
    return data


def decode_text(data: bytes) -> str:
    """Decode UTF-8 or UTF-16, with or without a byte order mark. A last character that is cut in two is dropped."""
    if data.startswith(_ARCHIVES):
        raise Unreadable("it is compressed. Unpack it first.")
    try:
        return codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data)
    except UnicodeError:
        advice = "Save it as UTF-8. If it is OTLP's protobuf, export it as JSON."
        raise Unreadable(f"it is not text in UTF-8 or UTF-16. {advice}") from None


def parse_values(text: str) -> Values:
    """Parse one JSON document, or several in a row, as in JSON Lines."""
    text = _without_half_characters(text)
    decoder = json.JSONDecoder()
    values: list[Any] = []
    position = 0
    while found := _NOT_SPACE.search(text, position):
        start = found.start()
        try:
            value, position = decoder.raw_decode(text, start)
            values.append(copy(value))  # This bounds the nesting, and makes null of a NaN.
        except json.JSONDecodeError as error:
            rest = text[start:].rstrip()
            is_last_entry = rest.startswith(("{", "[")) and "\n" not in rest
            if values and is_last_entry and _breaks_off(error):
                return Values(values, is_cut=True)
            raise Unreadable(_explain(error)) from None
        except (RecursionError, ValueError):
            line = text.count("\n", 0, start) + 1
            raise Unreadable(f"line {line} has JSON deeper than {MAX_DEPTH} levels, or an endless number.") from None
    return Values(values)


def parse_nested(value: Any) -> Any:
    """Return the JSON that a string holds, or None if it holds none. Any other value is returned as it is."""
    if isinstance(value, str):
        return decode_or(_without_half_characters(value), None)
    return value


def _without_half_characters(text: str) -> str:
    """Replace each escape of half a surrogate pair. JavaScript writes one where it has cut a text inside an emoji."""
    if not _SURROGATE.search(text):
        return text
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape["half"] else escape[0], text)


def _breaks_off(error: json.JSONDecodeError) -> bool:
    """True if JSON only lacks its end: it stops inside a string, or no more than part of a word follows the error."""
    return error.msg.startswith("Unterminated string") or bool(_LAST_WORD.fullmatch(error.doc[error.pos :].rstrip()))


def _explain(error: json.JSONDecodeError) -> str:
    place = f"line {error.lineno}, column {error.colno}"
    if _breaks_off(error):
        return f"its JSON is cut short at {place}. Save or export it again."
    if error.doc.startswith("'", error.pos):
        return f"{place} has a single quote, as Python prints it, and JSON has none. Write it with `json.dump`."
    return f"{place} is not valid JSON: {error.msg.removesuffix(' at')}. Mend that line, or export the file again."

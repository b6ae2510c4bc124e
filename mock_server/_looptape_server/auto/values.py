"""Make up a value that fits a JSON schema.

Each place in the schema offers candidates, the likeliest first, and the validator picks among them. So a keyword that
nothing here reads, such as `not`, still rules a value out.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import count, islice
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from _looptape_server.auto.strings import LONGEST, strings, words_in
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_count, as_list, as_object, show_path, without

_MOST_STEPS = 20_000
_MOST_MISSES = 120
"""How many candidates in a row may fail before a place is given up."""
_DEEPEST = 40
_REASSURING = set("safe ok okay valid allowed relevant pass passed passes success approved appropriate done".split())
"""A flag with one of these words is true, and any other is false, so that a guardrail is likely to let a run pass."""
_TYPE_BY_KEYWORD = {"properties": "object", "required": "object", "items": "array", "minimum": "number"}
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


class Unmet(Exception):
    """No value was found for a part of a schema."""

    def __init__(self, at: JsonPath, why: str) -> None:
        super().__init__(f"{f'`{clip(show_path(at))}`' if at else 'its top level'}: {clip(why, 200)}")


class _Place(Struct, frozen=True):
    at: JsonPath = ()
    """Its path in the value."""
    followed: tuple[str, ...] = ()
    """The references that have led to it."""

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.at) if isinstance(step, str)), "")

    def inside(self, step: str | int) -> "_Place":
        return _Place((*self.at, step), self.followed)


def value_for(schema: Any, *, said: str = "", flags: bool = False) -> Any:
    """Return a value that fits a schema, or raise Unmet. With `flags`, a boolean is true where it may be."""
    try:
        return next(_Maker(schema, said, flags).values(schema, _Place()))
    except (RecursionError, TypeError, ValueError, AttributeError, ArithmeticError):
        raise Unmet((), "it is not a valid JSON schema") from None


class _Maker:
    def __init__(self, root: Any, said: str, flags: bool) -> None:
        from jsonschema import Draft7Validator, Draft202012Validator
        from referencing import Registry

        self._root = root
        self._said = said
        self._flags = flags
        self._steps = 0
        is_older = "draft-0" in str(as_object(root).get("$schema"))
        # With an empty registry, a `$ref` to a URL is never fetched.
        self._validator = (Draft7Validator if is_older else Draft202012Validator)(root, registry=Registry())

    def values(self, schema: Any, place: _Place) -> Iterator[Any]:
        """Yield values that fit. Raises Unmet if there is none."""
        has_any, misses, why = False, 0, "no value fits"
        for candidate in self._candidates(as_object(schema), place):
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise Unmet(place.at, "it is too large")
            if fault := self._fault(schema, candidate):
                misses, why = misses + 1, why if misses else fault
                if misses > _MOST_MISSES:
                    break
            else:
                has_any, misses = True, 0
                yield candidate
        if not has_any:
            raise Unmet(place.at, why)

    def _fault(self, schema: Any, value: Any) -> str | None:
        from jsonschema.exceptions import UnknownType
        from referencing.exceptions import Unresolvable

        try:
            error = next(self._validator.evolve(schema=schema).iter_errors(value), None)
        except (re.error, UnknownType, Unresolvable):  # Such as a regex with `\p{L}`, which Python does not read.
            return None
        return str(error.message) if error else None

    def _candidates(self, schema: JsonObject, place: _Place) -> Iterator[Any]:
        if len(place.at) + len(place.followed) > _DEEPEST:
            raise Unmet(place.at, "it is nested too deeply")
        yield from _given(schema)
        if "const" in schema or "enum" in schema:
            return
        if "$ref" in schema or "allOf" in schema:
            yield from self._candidates(*self._flattened(schema, place))
        elif alternatives := _alternatives(schema):
            yield from self._of_any(alternatives, place)
        else:
            yield from self._of_type(schema, place)

    def _flattened(self, schema: JsonObject, place: _Place) -> tuple[JsonObject, _Place]:
        """Merge what a schema refers to into it, or else the first member of its `allOf`."""
        if "$ref" not in schema:
            first, *rest = schema["allOf"] or [{}]
            others = without(schema, "allOf") | ({"allOf": rest} if rest else {})
            if "$ref" in as_object(first):
                first, place = self._flattened(first, place)
            return _merged(as_object(first), others), place
        reference = schema["$ref"]
        if reference in place.followed:
            raise Unmet(place.at, f"{reference} holds itself, with no way to end")
        target = self._target_of(reference, place)
        return _merged(target, without(schema, "$ref")), _Place(place.at, (*place.followed, reference))

    def _target_of(self, reference: str, place: _Place) -> JsonObject:
        target = self._root
        document, *steps = reference.split("/")
        with suppress(LookupError, ValueError):
            for step in steps:
                key = unquote(step).replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
            if document == "#":
                return as_object(target)
        raise Unmet(place.at, f"{reference} is not in the schema")

    def _of_any(self, alternatives: list[JsonObject], place: _Place) -> Iterator[Any]:
        """Yield the values of each alternative that has any."""
        failures = []
        for alternative in alternatives:
            try:
                yield from islice(self.values(alternative, place), _MOST_MISSES // len(alternatives) + 1)
            except Unmet as failure:
                failures.append(failure)
        if len(failures) == len(alternatives):
            raise failures[0]

    def _of_type(self, schema: JsonObject, place: _Place) -> Iterator[Any]:
        implied = next((kind for keyword, kind in _TYPE_BY_KEYWORD.items() if keyword in schema), "string")
        match schema.get("type", implied):
            case "object":
                yield from self._objects(schema, place)
            case "array":
                yield from self._arrays(schema, place)
            case "integer" | "number" as kind:
                yield from _numbers(schema, is_whole=kind == "integer")
            case "boolean":
                words = set(words_in(place.name))
                first = self._flags or (bool(words & _REASSURING) and "not" not in words)
                yield from (first, not first)
            case "null":
                yield None
            case _:
                yield from strings(schema, place.name, self._said)

    def _objects(self, schema: JsonObject, place: _Place) -> Iterator[JsonObject]:
        """Yield an object with what is required, and then others. If nothing is, it has what has no default."""
        properties = as_object(schema.get("properties"))
        members = {name: self.values(_member(schema, name), place.inside(name)) for name in schema.get("required", [])}
        value = {name: next(values) for name, values in members.items()}
        optional = [name for name in properties if name not in value]
        if not value and len(place.at) < 2:
            value = self._with(
                value, schema, [one for one in optional if "default" not in as_object(properties[one])], place
            )
        yield value
        for name, values in members.items():
            yield from ({**value, name: other} for other in islice(values, _MOST_MISSES // (len(members) + 1)))
        for name in optional:
            value = self._with(value, schema, [name], place)
            yield value
        patterns = [{"pattern": pattern} for pattern in as_object(schema.get("patternProperties"))]
        keys = {"type": "string", **(as_object(schema.get("propertyNames")) or next(iter(patterns), {}))}
        for name in islice(self.values(keys, place), as_count(schema.get("minProperties"))):
            value = self._with(value, schema, [name], place)
        yield value
        yield {}

    def _with(self, value: JsonObject, schema: JsonObject, names: list[str], place: _Place) -> JsonObject:
        """Return an object with those of these members added that can be met."""
        more = dict(value)
        for name in names:
            with suppress(Unmet):
                more[name] = next(self.values(_member(schema, name), place.inside(name)))
        return more

    def _arrays(self, schema: JsonObject, place: _Place) -> Iterator[list[Any]]:
        """Yield a list with one member, or as many as it must have."""
        items = schema.get("items", {})
        leading = items if isinstance(items, list) else as_list(schema.get("prefixItems"))
        if "contains" in schema:
            leading = [*leading, _merged(as_object(items), as_object(schema["contains"]))]
        start = [next(self.values(one, place.inside(index))) for index, one in enumerate(leading)]
        missing = max(0, as_count(schema.get("minItems")) - len(start))
        if missing > _MOST_STEPS:
            raise Unmet(place.at, "it is too large")
        members = self.values(as_object(items), place.inside(len(start)))
        if missing and schema.get("uniqueItems"):
            yield start + _distinct(members, missing)
        elif missing:
            for member in members:
                if missing * len(repr(member)) > LONGEST:
                    raise Unmet(place.at, "it is too large")
                yield start + [member] * missing
        else:
            with suppress(Unmet):
                yield from ([member] for member in islice(members, 0 if start else _MOST_MISSES // 2))
            yield start


def _given(schema: JsonObject) -> Iterator[Any]:
    """Yield the values that a schema itself names."""
    yield from as_list(schema.get("examples"))
    for keyword in ("example", "default"):
        if schema.get(keyword) is not None:
            yield schema[keyword]
    yield from sorted(as_list(schema.get("enum")), key=lambda member: member is None)
    if "const" in schema:
        yield schema["const"]


def _alternatives(schema: JsonObject) -> list[JsonObject]:
    """Split a union, a condition or a list of types into plainer schemas. Null comes last."""
    for keyword in ("anyOf", "oneOf"):
        if keyword in schema:
            branches = [_merged(without(schema, keyword), as_object(branch)) for branch in schema[keyword]]
            return sorted(branches, key=lambda branch: branch.get("type") == "null")
    if "if" in schema:
        rest = without(schema, "if", "then", "else")
        met = _merged(as_object(schema["if"]), as_object(schema.get("then")))
        return [_merged(rest, met), _merged(rest, as_object(schema.get("else")))]
    return [schema | {"type": kind} for kind in sorted(as_list(schema.get("type")), key=lambda kind: kind == "null")]


def _merged(one: JsonObject, other: JsonObject) -> JsonObject:
    """Return a schema that asks for about what two others ask for together."""
    merged = one | other
    for keyword in one.keys() & other.keys():
        ours, theirs = one[keyword], other[keyword]
        if keyword == "properties":
            merged[keyword] = (
                ours | theirs | {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
            )
        elif keyword in ("required", "allOf"):
            merged[keyword] = ours + theirs
        elif keyword in _LOWER_BOUNDS:
            merged[keyword] = max(ours, theirs)
        elif keyword in _UPPER_BOUNDS:
            merged[keyword] = min(ours, theirs)
    return merged


def _member(schema: JsonObject, name: str) -> Any:
    """Return the schema of an object's member."""
    if name in as_object(schema.get("properties")):
        return schema["properties"][name]
    for pattern, member in as_object(schema.get("patternProperties")).items():
        with suppress(re.error):
            if re.search(pattern, name):
                return member
    return schema.get("additionalProperties", {})


def _distinct(values: Iterator[Any], wanted: int) -> list[Any]:
    found: dict[str, Any] = {}
    for value in islice(values, wanted + _MOST_MISSES):
        found.setdefault(repr(value), value)
        if len(found) == wanted:
            break
    return list(found.values())


def _numbers(schema: JsonObject, *, is_whole: bool) -> Iterator[float]:
    """Yield numbers outwards from 1, or from the bound that is nearest to it."""
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    step = Decimal(str(schema.get("multipleOf", 1)))
    if not is_whole and "multipleOf" not in schema and 0 < high - low <= 1:
        step = Decimal(str(high - low)) / 10
    nearest = math.ceil(Decimal(str(min(max(1, low), high))) / step)
    for distance in count():
        for multiple in dict.fromkeys((nearest + distance, nearest - distance)):
            number = multiple * step
            yield int(number) if number == int(number) else float(number)

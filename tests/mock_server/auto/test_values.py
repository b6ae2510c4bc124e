"""Made-up values fit their schema."""

import datetime
import decimal
import enum
import json
import uuid
from typing import Annotated, Literal

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from _looptape_server.auto.values import Unmet, value_for

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}


def holding(**members):
    return {"type": "object", "properties": members, "required": list(members)}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (TEXT | {"examples": ["Oslo"], "default": "Lima"}, "Oslo"),
        (TEXT | {"default": "Lima"}, "Lima"),
        (WHOLE | {"default": "many"}, 1),
        ({"enum": [None, "low", "high"]}, "low"),
        ({"const": 0}, 0),
        (TEXT | {"description": "A ticker, e.g. 'ACME'."}, "ACME"),
        (TEXT | {"format": "date"}, "2026-01-15"),
        ({"anyOf": [{"type": "null"}, WHOLE], "default": None}, 1),
        ({"type": ["null", "boolean"]}, False),
        (WHOLE | {"exclusiveMinimum": 17, "multipleOf": 5}, 20),
        (WHOLE | {"exclusiveMaximum": -3}, -4),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, 0.9),
        (holding(isSafe={"type": "boolean"}, unsafe={"type": "boolean"}), {"isSafe": True, "unsafe": False}),
        (
            holding(order_id=TEXT, city=TEXT, file_path=TEXT),
            {"order_id": "A-17", "city": "New York", "file_path": "example.txt"},
        ),
        ({"type": "object", "properties": {"a": WHOLE, "b": WHOLE | {"default": 5}}}, {"a": 1}),
        ({"type": "object", "properties": {"a": WHOLE, "b": WHOLE}, "required": ["b"]}, {"b": 1}),
        (holding(children={"type": "array", "items": {"$ref": "#"}}), {"children": [{"children": []}]}),
    ],
)
def test_the_likeliest_value_is_chosen(schema, expected):
    assert value_for(schema, said="Send order A-17 to New York.") == expected


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("check_in", "As YYYY-MM-DD.", "2026-01-15"),
        ("check_out", "An ISO date", "2026-01-17"),
        ("dateOfBirth", "", "2026-01-15"),
        ("starts", "In ISO 8601", "2026-01-15T09:30:00Z"),
        ("opens", "HH:MM", "09:30"),
        ("note", "Keep it up to date.", "example"),
        ("room_id", "", "1"),
    ],
)
def test_a_text_has_the_form_that_its_description_or_name_gives(name, description, expected):
    schema = {"type": "object", "properties": {name: TEXT | {"description": description}}}
    assert value_for(schema, said="A room for 3-5 March.") == {name: expected}


@pytest.mark.parametrize(
    "schema",
    [
        TEXT | {"minLength": 300},
        TEXT | {"maxLength": 0},
        TEXT | {"pattern": r"^[A-Z]{3}-\d{4,}(x|y)?$", "minLength": 12},
        TEXT | {"pattern": r"^(?=.*\d)(?=.*[A-Z])[^\s@]{8,}$"},
        TEXT | {"pattern": r"^(\w)-\1$"},
        TEXT | {"not": {"const": "example"}},
        {"type": "number", "multipleOf": 0.25, "minimum": 7.1},
        {"type": "array", "items": TEXT | {"format": "email"}, "minItems": 4, "uniqueItems": True},
        {"type": "array", "items": holding(n=WHOLE), "minItems": 3, "uniqueItems": True},
        {"type": "array", "prefixItems": [WHOLE, TEXT], "items": False},
        {"type": "array", "items": WHOLE, "contains": {"minimum": 50}},
        {"type": "array", "maxItems": 0},
        {"type": "object", "additionalProperties": WHOLE, "minProperties": 2},
        {"type": "object", "patternProperties": {"^x-": WHOLE}, "additionalProperties": False, "minProperties": 1},
        {"properties": {"a": WHOLE, "b": TEXT}, "required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"allOf": [holding(a=WHOLE | {"minimum": 5}), holding(a={"multipleOf": 4}, b=TEXT)]},
        {"oneOf": [WHOLE, {"type": "number", "maximum": 3}]},
        holding(kind={"enum": ["a"]}) | {"if": holding(kind={"const": "a"}), "then": holding(more=WHOLE)},
        holding(one={"$ref": "#/$defs/a~1b"}, two={"allOf": [{"$ref": "#/$defs/a~1b"}]}) | {"$defs": {"a/b": WHOLE}},
    ],
)
def test_a_value_fits(schema):
    Draft202012Validator(schema).validate(value_for(schema))


class Colour(enum.Enum):
    RED = "red"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    friend: "Cat | None"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]


class Everything(pydantic.BaseModel):
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    colour: Colour
    key: uuid.UUID
    at: pydantic.AwareDatetime
    span: datetime.timedelta
    site: pydantic.HttpUrl
    price: decimal.Decimal
    point: tuple[float, float]
    tags: Annotated[set[str], pydantic.Field(min_length=2)]
    counts: dict[str, pydantic.PositiveInt]


def test_pydantic_accepts_the_value_for_its_schema():
    assert Everything.model_validate_json(json.dumps(value_for(Everything.model_json_schema()))).pet.kind == "cat"


@pytest.mark.parametrize(
    ("member", "place"),
    [
        (WHOLE | {"minimum": 5, "maximum": 3}, "`a`"),
        ({"type": "array", "items": holding(b={"enum": []}), "minItems": 1}, r"`a\[0\].b`"),
        ({"$ref": "#"}, "holds itself"),
        ({"$ref": "http://127.0.0.1:9/schema.json"}, "is not in the schema"),
        ({"type": "array", "minItems": 10**9}, "too large"),
        ({"type": "array", "minItems": 9000, "items": {"type": "array", "minItems": 9000}}, "too large"),
        (TEXT | {"minLength": 10**12}, "`a`"),
        (TEXT | {"pattern": "^((a{9999}){9999}){9999}$"}, "`a`"),
        ({"required": 7}, "not a valid JSON schema"),
    ],
)
def test_a_schema_that_cannot_be_met_says_where(member, place):
    with pytest.raises(Unmet, match=place):
        value_for(holding(a=member))


_KEYWORDS = "type properties required items anyOf allOf $ref enum minimum minItems pattern default if".split()
_LEAVES = st.sampled_from([None, True, 0, 3, -1.5, "", "#", "object", "array", "integer", "a", "("])
_SCHEMAS = st.recursive(
    _LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYWORDS), inner, max_size=4)
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(_SCHEMAS)
def test_any_json_as_a_schema_gives_the_same_value_twice_or_a_clear_error(schema):
    try:
        value = value_for(holding(a=schema))
    except Unmet:
        return
    assert json.dumps(value, allow_nan=False) == json.dumps(value_for(holding(a=schema)))

"""Rules on schemas in Google's own form: a function's `parameters` and `response`, and a `response_schema`."""

from collections.abc import Iterator

from _looptape_server.checks.rules import DISPUTED, STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.models import on_vertex
from _looptape_server.providers.google.request import declarations, generation_config
from _looptape_server.providers.google.rules.wording import UNABLE, bad_field, declaration_place
from _looptape_server.providers.google.schemas import Subschema, subschemas
from _looptape_server.wire.json_values import as_list, as_object, as_text, dumps

rules: RuleTable = RuleTable()

_NEEDS = ("tools", "generationConfig")
_UNKNOWN = frozenset(
    "$schema const definitions deprecated examples exclusiveMaximum exclusiveMinimum multipleOf propertyNames "
    "readOnly uniqueItems writeOnly".split()
)
_UNKNOWN_TO_DEVELOPER_API = _UNKNOWN | {"additionalProperties", "additional_properties", "$ref", "$defs"}
_ANY_OF = frozenset({"anyOf", "any_of"})
_INSTEAD_OF_TYPE = _ANY_OF | {"ref", "$ref", "oneOf", "one_of", "allOf", "all_of"}
_AS_JSON_SCHEMA = (
    "Give a JSON Schema as `parameters_json_schema` or `response_json_schema`, "
    "in place of `parameters` or `response_schema`."
)


def _schemas(conversation: Conversation) -> Iterator[Subschema]:
    for at, declaration in declarations(conversation.body):
        for key in ("parameters", "response"):
            if key in declaration:
                place = f"{declaration_place(at)}.{key}"
                yield from subschemas(declaration[key], (*at, key), place, place)
    schema, place = generation_config(conversation.body).get("responseSchema"), "generation_config.response_schema"
    yield from subschemas(schema, ("generationConfig", "responseSchema"), place, place)


def _type_of(schema: Subschema) -> str:
    return as_text(schema.fields.get("type")).upper()


def _unknown_name(schema: Subschema, key: str, why: str) -> Finding:
    message = f"Invalid JSON payload received. Unknown name \"{key}\" at '{schema.by_position}': {why}"
    return Finding((*schema.at, key), message)


@rules.reject("gemini-schema-unknown-keyword", STRONG, _AS_JSON_SCHEMA, needs=_NEEDS)
def unknown_keyword(conversation: Conversation) -> Findings:
    """`parameters` or a `response_schema` use a keyword of JSON Schema that Google's schemas lack, such as `const`."""
    unknown = _UNKNOWN if on_vertex(conversation) else _UNKNOWN_TO_DEVELOPER_API
    for schema in _schemas(conversation):
        for key in schema.fields:
            if key in unknown:
                yield _unknown_name(schema, key, "Cannot find field.")


@rules.reject("gemini-schema-value-type", STRONG, _AS_JSON_SCHEMA, needs=_NEEDS)
def value_type(conversation: Conversation) -> Findings:
    """In such a schema, a `type` is a list, or an `enum` holds something other than strings."""
    for schema in _schemas(conversation):
        if type(schema.fields.get("type")) is list:
            yield _unknown_name(schema, "type", "Proto field is not repeating, cannot start list.")
        for n, value in enumerate(as_list(schema.fields.get("enum"))):
            if value is not None and type(value) is not str:
                message = f"Invalid value at '{schema.by_position}.enum[{n}]' (TYPE_STRING), {clip(dumps(value))}"
                yield Finding((*schema.at, "enum", n), message)


@rules.reject(
    "gemini-schema-incomplete",
    STRONG,
    "Give every array its `items` and every object its `type`, and list in `required` only what `properties` has.",
    needs=_NEEDS,
)
def incomplete(conversation: Conversation) -> Findings:
    """On the Developer API, such a schema lacks an array's `items`, an object's `type` or a required property."""
    if on_vertex(conversation):
        return
    for schema in _schemas(conversation):
        if _type_of(schema) == "ARRAY" and schema.fields.get("items") is None:
            yield Finding(schema.at, bad_field(f"{schema.by_name}.items", "missing field."))
        if schema.fields.get("properties") and schema.fields.get("type") is None:
            yield Finding(schema.at, bad_field(f"{schema.by_name}.properties", "only allowed for OBJECT type"))
        for n, name in enumerate(as_list(schema.fields.get("required"))):
            if as_text(name) not in as_object(schema.fields.get("properties")):
                message = bad_field(f"{schema.by_name}.required[{n}]", "property is not defined")
                yield Finding((*schema.at, "required", n), message)


# Both messages are quoted in many public logs. google-genai's `Schema.enum` shows numbers with the format `enum`.
@rules.reject("gemini-schema-enum", STRONG, "Keep an `enum` to strings that are not empty.", needs=_NEEDS)
def enum(conversation: Conversation) -> Findings:
    """On the Developer API, an `enum` in such a schema holds an empty string, or its type is not a string."""
    if on_vertex(conversation):
        return
    for schema in _schemas(conversation):
        values, at = as_list(schema.fields.get("enum")), (*schema.at, "enum")
        if "" in values:
            yield Finding(at, bad_field(f"{schema.by_name}.enum[{values.index('')}]", "cannot be empty"))
        is_other_type = _type_of(schema) not in ("STRING", "") and schema.fields.get("format") != "enum"
        if is_other_type and values and all(type(value) is str for value in values):
            yield Finding(at, bad_field(f"{schema.by_name}.enum", "only allowed for STRING type"))


def _vertex_parameters(conversation: Conversation) -> Iterator[tuple[Subschema, str]]:
    """On Vertex AI, yield each schema in a function's `parameters`, with the words that open its refusal."""
    if on_vertex(conversation):
        for at, declaration in declarations(conversation.body):
            function = f"{UNABLE} `{clip(as_text(declaration.get('name')))}` functionDeclaration"
            for schema in subschemas(declaration.get("parameters"), (*at, "parameters")):
                path = ".".join(str(step) for step in schema.at[len(at) :] if step != "properties")
                yield schema, f"{function} `{clip(path)}` schema" if schema.by_name else f"{function} parameters schema"


# Both messages are quoted in many public logs.
@rules.reject(
    "gemini-schema-type",
    STRONG,
    "Make `parameters` an object, and give each schema in it a `type`. Or use `parameters_json_schema`.",
    needs=("tools",),
)
def schema_type(conversation: Conversation) -> Findings:
    """On Vertex AI, a function's `parameters` are not an object, or a property in them has no type."""
    for schema, opening in _vertex_parameters(conversation):
        if not schema.by_name:
            if _type_of(schema) not in ("OBJECT", ""):
                yield Finding(schema.at, f"{opening} should be of type OBJECT.")
        elif schema.at[-2] == "properties" and not schema.fields.keys() & {"type", *_INSTEAD_OF_TYPE}:
            yield Finding(schema.at, f"{opening} didn't specify the schema type field.")


# Many public logs have it, but google-genai itself writes such schemas.
@rules.warn("gemini-schema-any-of", DISPUTED, _AS_JSON_SCHEMA, needs=("tools",))
def any_of(conversation: Conversation) -> Findings:
    """On Vertex AI, a schema in a function's `parameters` has other fields beside `any_of`."""
    for schema, opening in _vertex_parameters(conversation):
        if len(schema.fields) > 1 and schema.fields.keys() & _ANY_OF:
            why = "specified other fields alongside any_of. When using any_of, it must be the only field set."
            yield Finding(schema.at, f"{opening} {why}")

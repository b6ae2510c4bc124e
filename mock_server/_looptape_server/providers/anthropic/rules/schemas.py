"""Rules on the schema of a structured output."""

from functools import lru_cache

from _looptape_server.checks.rules import THIN, Findings, RuleTable
from _looptape_server.checks.schemas import is_untyped, subschemas
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.anthropic.rules.places import at_place
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, decode, dumps, encode

rules: RuleTable = RuleTable()

_AT = ("output_config", "format", "schema")
_BOUNDS = ("minimum", "maximum", "multipleOf")


def _output_format(conversation: Conversation) -> JsonObject:
    """Return the output format if it is a JSON Schema, and otherwise an empty object."""
    definition = as_object(as_object(conversation.body["output_config"]).get("format"))
    return definition if definition.get("type") == "json_schema" else {}


@lru_cache(maxsize=512)
def _unsupported(encoded: bytes) -> str:
    """Describe the first constraint that is not supported. Cached, as an application sends the same schema again."""
    for _, schema in subschemas(decode(encoded)):
        kind = schema.get("type")
        if kind == "object" and schema.get("additionalProperties") is not False:
            return "For 'object' type, 'additionalProperties' must be explicitly set to false"
        if kind == "array" and as_count(schema.get("minItems")) > 1:
            return "For 'array' type, 'minItems' values other than 0 or 1 are not supported"
        if kind in ("integer", "number") and (bounds := [key for key in _BOUNDS if key in schema]):
            return f"For '{kind}' type, property '{bounds[0]}' is not supported"
    return ""


@rules.reject(
    "anthropic-output-schema",
    THIN,
    "Pass the schema itself, with its `type`, as `{'type': 'json_schema', 'schema': {...}}`.",
    needs=("output_config",),
)
def output_schema(conversation: Conversation) -> Findings:
    """The output format has no schema, or one with no type, such as OpenAI's wrapper with `name` and `schema`."""
    if not (definition := _output_format(conversation)):
        return
    schema = definition.get("schema")
    if schema is None:
        yield at_place(_AT, "Field required")
    elif type(schema) is not dict:
        yield at_place(_AT, "Input should be an object")
    elif is_untyped(schema):
        yield at_place(_AT, f"Invalid schema: Schema type is missing for schema: {dumps(schema)[:200]}")


@rules.warn(
    "anthropic-output-schema-constraint",
    THIN,
    "Pass the schema through `anthropic.transform_schema`, or mend it as the message says.",
    needs=("output_config",),
)
def output_schema_constraint(conversation: Conversation) -> Findings:
    """The output schema has an open object, bounds on a number, or `minItems` over 1."""
    if why := _unsupported(encode(_output_format(conversation).get("schema"))):
        yield at_place(_AT, why)

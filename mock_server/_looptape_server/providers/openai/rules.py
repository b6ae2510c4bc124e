"""The rules that both OpenAI APIs have: on the key, on function definitions, and on schemas."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec import Struct

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.checks.schemas import is_untyped, subschemas
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.openai.findings import invalid, too_long
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_list,
    as_object,
    as_text,
    decode,
    encode,
    show_path,
)

_NAME = re.compile(r"[a-zA-Z0-9_-]+")
_NOT_AT_ROOT = ("oneOf", "anyOf", "allOf", "enum", "const", "not")

Definitions = Callable[[Conversation], Iterable[tuple[JsonPath, JsonObject]]]


class _Schema(Struct):
    """A JSON Schema in a request, with its place."""

    at: JsonPath
    owner: JsonObject
    """The function or output format that has the schema."""
    root: JsonObject

    def finding(self, why: str, *, doubtful: bool = False) -> Finding:
        if self.at[-1] == "parameters":
            kind = "function"
            code = "invalid_function_parameters"
        else:
            kind = "response_format"
            code = "invalid_json_schema"
        message = f"Invalid schema for {kind} '{self.owner.get('name')}': {why}"
        return Finding(self.at, message, show_path(self.at), code, doubtful=doubtful)


@lru_cache(maxsize=512)
def _flaws(encoded: bytes) -> dict[str, str]:
    """Describe the first flaw of each kind in a schema. Cached, as an application sends the same ones again."""
    flaws: dict[str, str] = {}
    for context, schema in subschemas(decode(encoded)):
        types = as_list(schema.get("type")) or [schema.get("type")]
        here = f"In context={context},"
        if "object" in types and schema.get("additionalProperties") is not False:
            flaws.setdefault("open", f"{here} 'additionalProperties' is required to be supplied and to be false.")
        required = set(map(as_text, as_list(schema.get("required"))))
        if optional := [key for key in as_object(schema.get("properties")) if key not in required]:
            including = "to be an array including every key in properties"
            flaws.setdefault(
                "optional", f"{here} 'required' is required to be supplied and {including}. Missing '{optional[0]}'."
            )
        if context and "oneOf" in schema:
            flaws.setdefault("oneOf", f"{here} 'oneOf' is not permitted.")
        if "array" in types and "items" not in schema and "prefixItems" not in schema:
            flaws.setdefault("items", f"{here} array schema missing items.")
        if context and is_untyped(schema):
            flaws.setdefault("untyped", f"{here} schema must have a 'type' key.")
        if schema.get("format") == "uri":
            flaws.setdefault("uri", f"{here} 'uri' is not a valid format.")
        if context and "$ref" in schema and "description" in schema:
            flaws.setdefault("$ref", f"context={context}, $ref cannot have keywords {{'description'}}.")
    return flaws


def shared_rules(api: str, functions: Definitions, formats: Definitions, format_key: str) -> RuleTable:
    """Build the rules for one API, which says where its functions and JSON Schema output formats are."""
    rules = RuleTable()
    tools_or_format = ("tools", format_key)

    def function_schemas(conversation: Conversation) -> list[_Schema]:
        return [
            _Schema((*at, "parameters"), definition, as_object(definition.get("parameters")))
            for at, definition in functions(conversation)
        ]

    def strict_flaws(conversation: Conversation, flaw: str) -> Findings:
        for key, definitions in (("parameters", functions), ("schema", formats)):
            for at, definition in definitions(conversation):
                if definition.get("strict") is True and (why := _flaws(encode(definition.get(key))).get(flaw)):
                    yield _Schema((*at, key), definition, {}).finding(why)

    @rules.warn(f"{api}-auth-missing", STRONG, "Send a key, any key. The real API answers 401.", status=401)
    def auth_missing(conversation: Conversation) -> Findings:
        """No key is sent. Only a warning, so that curl needs none."""
        if "authorization" not in conversation.context.headers and "api-key" not in conversation.context.headers:
            how = "in an Authorization header using Bearer auth (i.e. Authorization: Bearer YOUR_KEY)"
            yield Finding((), f"You didn't provide an API key. You need to provide your API key {how}.")

    @rules.reject(
        f"{api}-tool-name-pattern", STRONG, "Name a tool with letters, digits, `_` and `-` alone.", needs=("tools",)
    )
    def name_pattern(conversation: Conversation) -> Findings:
        """A function's name has other characters than letters, digits, `_` and `-`."""
        for at, function in functions(conversation):
            if "name" in function and not _NAME.fullmatch(as_text(function["name"])):
                why = "string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
                yield invalid((*at, "name"), why, "invalid_value")

    @rules.reject(f"{api}-tool-name-length", THIN, "Shorten the name to 128 characters.", needs=("tools",))
    def name_length(conversation: Conversation) -> Findings:
        """A function's name has more than 128 characters."""
        for at, function in functions(conversation):
            if len(name := as_text(function.get("name"))) > 128:
                yield too_long((*at, "name"), name, 128)

    @rules.reject(
        f"{api}-schema-root-combinator", STRONG, "Move the union into a property of an object.", needs=("tools",)
    )
    def root_combinator(conversation: Conversation) -> Findings:
        """A function's schema has `oneOf`, `anyOf`, `allOf`, `enum`, `const` or `not` at its root."""
        for schema in function_schemas(conversation):
            if not schema.root.keys().isdisjoint(_NOT_AT_ROOT):
                keywords = "/".join(f"'{keyword}'" for keyword in _NOT_AT_ROOT)
                yield schema.finding(f"schema must have type 'object' and not have {keywords} at the top level.")

    @rules.reject(
        f"{api}-schema-root-not-object", THIN, "Make `parameters` a schema of type `object`.", needs=("tools",)
    )
    def root_not_object(conversation: Conversation) -> Findings:
        """A function's schema has a type other than `object`. One with no type only warns."""
        for schema in function_schemas(conversation):
            kind = schema.root.get("type")
            if kind != "object" and schema.root and "$ref" not in schema.root:
                why = f"""schema must be a JSON Schema of 'type: "object"', got 'type: "{kind}"'."""
                yield schema.finding(why, doubtful=not isinstance(kind, str))

    @rules.reject(
        f"{api}-strict-additional-properties",
        STRONG,
        "Add `'additionalProperties': False` to every object.",
        needs=tools_or_format,
    )
    def strict_additional_properties(conversation: Conversation) -> Findings:
        """An object in a strict schema lacks `additionalProperties: false`."""
        return strict_flaws(conversation, "open")

    @rules.reject(
        f"{api}-strict-required",
        STRONG,
        "List every property in `required`; let an optional one be null.",
        needs=tools_or_format,
    )
    def strict_required(conversation: Conversation) -> Findings:
        """A property in a strict schema is not required."""
        return strict_flaws(conversation, "optional")

    @rules.reject(f"{api}-strict-one-of", STRONG, "Use `anyOf`.", needs=tools_or_format)
    def strict_one_of(conversation: Conversation) -> Findings:
        """A strict schema uses `oneOf`."""
        return strict_flaws(conversation, "oneOf")

    @rules.reject(f"{api}-strict-untyped", STRONG, "Give it a `type`, or turn `strict` off.", needs=tools_or_format)
    def strict_untyped(conversation: Conversation) -> Findings:
        """A property or item in a strict schema has no type, as for Python's `Any`."""
        return strict_flaws(conversation, "untyped")

    @rules.reject(f"{api}-strict-uri-format", STRONG, "Make it a plain string.", needs=tools_or_format)
    def strict_uri_format(conversation: Conversation) -> Findings:
        """A strict schema has `format: uri`."""
        return strict_flaws(conversation, "uri")

    @rules.reject(
        f"{api}-strict-described-ref", THIN, "Move the description into the definition.", needs=tools_or_format
    )
    def strict_described_ref(conversation: Conversation) -> Findings:
        """A `$ref` in a strict schema has a `description` beside it."""
        return strict_flaws(conversation, "$ref")

    @rules.warn(f"{api}-schema-id", THIN, "Remove `$id`, or make it a URI.", needs=("tools",))
    def schema_id(conversation: Conversation) -> Findings:
        """The `$id` of a function's schema has a space."""
        for schema in function_schemas(conversation):
            if " " in (id := as_text(schema.root.get("$id"))):
                yield schema.finding(f"'{id}' is not a 'uri-reference'.")

    @rules.warn(f"{api}-schema-array-without-items", DISPUTED, "Give the array `items`, with a type.", needs=("tools",))
    def array_without_items(conversation: Conversation) -> Findings:
        """An array in a function's schema has no `items`."""
        for schema in function_schemas(conversation):
            if why := _flaws(encode(schema.root)).get("items"):
                yield schema.finding(why)

    return rules


def mentions_json(conversation: Conversation) -> bool:
    return any("json" in part.text.lower() for turn in conversation.turns for part in turn.parts)

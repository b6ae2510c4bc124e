"""Rules on the tools that a request offers."""

import re
from collections.abc import Iterator

from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.models import facts
from _looptape_server.providers.google.request import (
    Subschema,
    calling_config,
    declarations,
    generation_config,
    subschemas,
)
from _looptape_server.providers.google.urls import VERTEX
from _looptape_server.wire.json_values import JsonPath, as_list, as_object, as_text, dumps, objects

rules: RuleTable = RuleTable()

_TOOLS = ("tools",)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_UNKNOWN = ("$schema", "const", "exclusiveMinimum", "multipleOf", "propertyNames", "examples")
_ONLY_ON_VERTEX = ("additionalProperties", "additional_properties", "$ref", "$defs")
_AS_JSON_SCHEMA = "Give a JSON Schema as `parameters_json_schema`, in place of `parameters`."


def _place(at: JsonPath) -> str:
    return f"tools[{at[1]}].function_declarations[{at[3]}]"


def _schemas(conversation: Conversation) -> Iterator[Subschema]:
    for at, declaration in declarations(conversation.body):
        place = f"{_place(at)}.parameters"
        yield from subschemas(declaration.get("parameters"), (*at, "parameters"), place, place)


def _unknown_name(schema: Subschema, key: str, why: str) -> Finding:
    message = f"Invalid JSON payload received. Unknown name \"{key}\" at '{schema.by_position}': {why}"
    return Finding((*schema.at, key), message)


@rules.reject("gemini-schema-unknown-keyword", STRONG, _AS_JSON_SCHEMA, needs=_TOOLS)
def unknown_keyword(conversation: Conversation) -> Findings:
    """A function's `parameters` use a keyword of JSON Schema that the API's own schemas lack, such as `const`."""
    unknown = _UNKNOWN if conversation.body.get(VERTEX) else _UNKNOWN + _ONLY_ON_VERTEX
    for schema in _schemas(conversation):
        for key in schema.fields:
            if key in unknown:
                yield _unknown_name(schema, key, "Cannot find field.")


@rules.reject("gemini-schema-value-type", STRONG, _AS_JSON_SCHEMA, needs=_TOOLS)
def value_type(conversation: Conversation) -> Findings:
    """In a function's `parameters`, a `type` is a list, or an `enum` holds something other than strings."""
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
    "Give every array its `items`, and list in `required` only what `properties` has.",
    needs=_TOOLS,
)
def incomplete(conversation: Conversation) -> Findings:
    """On the Developer API, an array in a function's `parameters` has no `items`, or a required key no property."""
    if conversation.body.get(VERTEX):
        return
    for schema in _schemas(conversation):
        place = f"* GenerateContentRequest.{schema.by_name}"
        if as_text(schema.fields.get("type")).lower() == "array" and schema.fields.get("items") is None:
            yield Finding(schema.at, f"{place}.items: missing field.\n")
        for n, name in enumerate(as_list(schema.fields.get("required"))):
            if as_text(name) not in as_object(schema.fields.get("properties")):
                yield Finding((*schema.at, "required", n), f"{place}.required[{n}]: property is not defined\n")


@rules.reject(
    "gemini-function-name",
    STRONG,
    "Start with a letter or `_`, and use at most 128 letters, digits and `_.:-`.",
    needs=_TOOLS,
)
def function_name(conversation: Conversation) -> Findings:
    """A function's name has a character that is not allowed, or is too long."""
    for at, declaration in declarations(conversation.body):
        if not _NAME.fullmatch(as_text(declaration.get("name"))):
            yield Finding(
                (*at, "name"),
                f"* GenerateContentRequest.{_place(at)}.name: Invalid function name. Must start with a letter or an "
                "underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), "
                "with a maximum length of 128.\n",
            )


@rules.reject("gemini-duplicate-declaration", STRONG, "Declare each function once.", needs=_TOOLS)
def duplicate_declaration(conversation: Conversation) -> Findings:
    """Two functions share a name. It only warns if they are in different tools."""
    tool_of: dict[str, str | int] = {}
    for at, declaration in declarations(conversation.body):
        name = as_text(declaration.get("name"))
        if name in tool_of:
            message = f"Duplicate function declaration found: {clip(name)}"
            yield Finding((*at, "name"), message, doubtful=tool_of[name] != at[1])
        tool_of[name] = at[1]


@rules.reject(
    "gemini-tools-with-json-output",
    STRONG,
    "Ask for JSON in a last call that has no tools, or use Gemini 3.",
    needs=_TOOLS,
)
def tools_with_json_output(conversation: Conversation) -> Findings:
    """On the Developer API, Gemini 2 is given functions and asked for JSON."""
    body = conversation.body
    wants_json = generation_config(body).get("responseMimeType") == "application/json"
    if wants_json and conversation.tools and facts(conversation.model).generation == 2 and not body.get(VERTEX):
        message = "Function calling with a response mime type: 'application/json' is unsupported"
        yield Finding(("generationConfig", "responseMimeType"), message)


@rules.reject(
    "gemini-builtin-with-functions",
    STRONG,
    "Set `include_server_side_tool_invocations=True` in `tool_config`.",
    needs=_TOOLS,
)
def builtin_with_functions(conversation: Conversation) -> Findings:
    """On the Developer API, Google Search stands beside functions: on Gemini 2, or later without the flag for it."""
    body = conversation.body
    generation = facts(conversation.model).generation
    searches = any("googleSearch" in tool for tool in objects(body["tools"]))
    if not (searches and conversation.tools and generation) or body.get(VERTEX):
        return
    if generation < 3:
        message = (
            "Built-in tools ({google_search}) and Function Calling cannot be combined in the same request. "
            "Please choose one to continue."
        )
        yield Finding(("tools",), message, hint="Search in a call of its own, or use Gemini 3.")
    elif as_object(body.get("toolConfig")).get("includeServerSideToolInvocations") is not True:
        yield Finding(
            ("tools",),
            "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with "
            "Function calling.",
        )


@rules.reject(
    "gemini-calling-config-without-tools",
    STRONG,
    "Leave `function_calling_config` out when there are no functions.",
    needs=("toolConfig",),
)
def calling_config_without_tools(conversation: Conversation) -> Findings:
    """A call is forced, and there is no function. On Gemini 2, any other mode warns."""
    if conversation.tools or conversation.more_tools or not calling_config(conversation.body):
        return
    is_forced = conversation.tool_choice.forced
    if is_forced or facts(conversation.model).generation == 2:
        message = "Function calling config is set without function_declarations."
        yield Finding(("toolConfig", "functionCallingConfig"), message, doubtful=not is_forced)

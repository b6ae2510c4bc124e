"""Rules on tool definitions and `tool_choice`."""

import re
from collections.abc import Iterator

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.checks.schemas import schema_fault
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip, suggest
from _looptape_server.providers.anthropic.rules.places import at_place
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, objects

rules: RuleTable = RuleTable()

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_PROPERTY = re.compile(r"[a-zA-Z0-9_.\x80-\U0010ffff-]{1,64}")  # letters beyond ASCII may be allowed
_COMBINATORS = ("oneOf", "allOf", "anyOf")
_SHAPE = "Define a tool as `{'name': ..., 'description': ..., 'input_schema': {'type': 'object', ...}}`."


def _custom_tools(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject, JsonObject]]:
    """Yield the place, definition and schema of each tool that the client defines."""
    for i, tool in enumerate(as_list(conversation.body["tools"])):
        if type(tool) is dict and tool.get("type") in (None, "custom"):
            yield ("tools", i), tool, as_object(tool.get("input_schema"))


@rules.reject("anthropic-openai-tool-shape", STRONG, f"That is OpenAI's shape. {_SHAPE}", needs=("tools",))
def openai_shape(conversation: Conversation) -> Findings:
    """A tool has the type `function`."""
    for i, tool in enumerate(objects(conversation.body["tools"])):
        if tool.get("type") == "function":
            tags = "'bash_20250124', 'custom', 'text_editor_20250728', 'web_search_20250305'"
            message = f"Input tag 'function' found using 'type' does not match any of the expected tags: {tags}"
            yield at_place(("tools", i), message)


@rules.reject(
    "anthropic-tool-name-pattern", STRONG, "Name a tool with letters, digits, `_` and `-` alone.", needs=("tools",)
)
def name_pattern(conversation: Conversation) -> Findings:
    """A tool's name has other characters than letters, digits, `_` and `-`, or more than 128."""
    for at, tool, _ in _custom_tools(conversation):
        if not _NAME.fullmatch(as_text(tool.get("name"))):
            yield at_place(at, "String should match pattern '^[a-zA-Z0-9_-]{1,128}$'", inside="custom.name")


@rules.reject("anthropic-tool-input-schema", STRONG, _SHAPE, needs=("tools",))
def input_schema(conversation: Conversation) -> Findings:
    """A tool has no `input_schema`, or one whose type is not `object`."""
    for at, tool, schema in _custom_tools(conversation):
        if "input_schema" not in tool:
            yield at_place(at, "Field required", inside="custom.input_schema")
        elif "type" in schema:
            if schema["type"] != "object":
                yield at_place(at, "Input should be 'object'", inside="custom.input_schema.type")
        elif schema.keys().isdisjoint(_COMBINATORS):  # A union has its own rule.
            yield at_place(at, "Field required", inside="custom.input_schema.type")


@rules.reject(
    "anthropic-tool-schema-root-combinator", STRONG, "Move the union into a property of an object.", needs=("tools",)
)
def root_combinator(conversation: Conversation) -> Findings:
    """A tool's schema has `oneOf`, `allOf` or `anyOf` at its root."""
    for at, _, schema in _custom_tools(conversation):
        if not schema.keys().isdisjoint(_COMBINATORS):
            message = "input_schema does not support oneOf, allOf, or anyOf at the top level"
            yield at_place(at, message, inside="custom.input_schema")


@rules.reject(
    "anthropic-tool-property-key", STRONG, "Name a property with letters, digits, `_`, `.` and `-`.", needs=("tools",)
)
def property_key(conversation: Conversation) -> Findings:
    """A property's name has a space or the like, or more than 64 characters."""
    for at, _, schema in _custom_tools(conversation):
        for key in as_object(schema.get("properties")):
            if not _PROPERTY.fullmatch(key):
                message = "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
                hint = f"Rename {clip(key)!r}: use letters, digits, `_`, `.` and `-`."
                yield at_place(at, message, hint, inside="custom.input_schema.properties")


@rules.reject("anthropic-tool-schema-invalid", STRONG, "Mend the schema.", needs=("tools",))
def schema_invalid(conversation: Conversation) -> Findings:
    """A tool's schema breaks JSON Schema 2020-12."""
    for at, _, schema in _custom_tools(conversation):
        if fault := schema_fault(schema):
            draft = "JSON Schema draft 2020-12 (https://json-schema.org/draft/2020-12)"
            message = f"JSON schema is invalid. It must match {draft}."
            yield at_place(at, message, f"Mend the schema at {clip(fault, 200)}", inside="custom.input_schema")


@rules.reject("anthropic-strict-additional-properties", THIN, "Add `'additionalProperties': False`.", needs=("tools",))
def strict_additional_properties(conversation: Conversation) -> Findings:
    """A strict tool's schema lacks `additionalProperties: false`."""
    for at, tool, schema in _custom_tools(conversation):
        if tool.get("strict") is True and schema.get("additionalProperties") is not False:
            message = "For 'object' type, 'additionalProperties' must be explicitly set to false"
            yield at_place(at, message, inside="custom")


@rules.reject("anthropic-tool-names-unique", STRONG, "Offer each tool once.", needs=("tools",))
def names_unique(conversation: Conversation) -> Findings:
    """Two tools share a name."""
    seen = set()
    for i, tool in enumerate(objects(conversation.body["tools"])):
        name = as_text(tool.get("name"))
        if name and name in seen:
            yield Finding(("tools", i), "tools: Tool names must be unique.", hint=f"Offer {clip(name)!r} once.")
        seen.add(name)


@rules.reject(
    "anthropic-tool-choice-shape", STRONG, "Pass `{'type': 'auto'}`, or any, tool or none.", needs=("tool_choice",)
)
def choice_shape(conversation: Conversation) -> Findings:
    """`tool_choice` is a string, or has an unknown type."""
    choice = conversation.body["tool_choice"]
    if choice is None:
        return
    if type(choice) is not dict:
        yield at_place(("tool_choice",), "Input should be an object")
    elif (kind := choice.get("type")) not in ("auto", "any", "tool", "none"):
        expected = "does not match any of the expected tags: 'auto', 'any', 'tool', 'none'"
        yield at_place(("tool_choice",), f"Input tag '{kind}' found using 'type' {expected}")


@rules.reject(
    "anthropic-tool-choice-without-tools", THIN, "Pass `tools`, or leave `tool_choice` out.", needs=("tool_choice",)
)
def choice_without_tools(conversation: Conversation) -> Findings:
    """`tool_choice` is `any`, and there are no tools."""
    if conversation.tools or conversation.more_tools:
        return
    if as_object(conversation.body["tool_choice"]).get("type") == "any":
        yield Finding(("tool_choice",), "tool_choice.any may only be specified while providing tools")


@rules.reject("anthropic-tool-choice-unknown-name", STRONG, "Name a tool that is in `tools`.", needs=("tool_choice",))
def choice_unknown_name(conversation: Conversation) -> Findings:
    """`tool_choice` names a tool that is not offered."""
    if not conversation.tools or conversation.more_tools:
        return
    name = conversation.tool_choice.name
    if conversation.tool_choice.forced and name and name not in conversation.tools:
        hint = f"Name a tool that is in `tools`. {suggest(name, conversation.tools)}"
        yield Finding(("tool_choice", "name"), f"Tool '{name}' not found in provided tools", hint=hint)


@rules.reject(
    "anthropic-forced-tool-unsupported", STRONG, "Use `tool_choice` auto, or `output_config`.", needs=("tool_choice",)
)
def forced_unsupported(conversation: Conversation) -> Findings:
    """`tool_choice` forces a tool, on a model that cannot be forced."""
    if conversation.tool_choice.forced and not facts(conversation.model).forced_tools:
        yield at_place(("tool_choice",), 'type "tool" and "any" are not supported for this model.')


@rules.reject("anthropic-deferred-tool-cached", STRONG, "Mark the last tool that is not deferred.", needs=("tools",))
def deferred_tool_cached(conversation: Conversation) -> Findings:
    """A tool has both `defer_loading` and `cache_control`."""
    for i, tool in enumerate(objects(conversation.body["tools"])):
        if tool.get("defer_loading") is True and tool.get("cache_control"):
            yield Finding(
                ("tools", i, "cache_control"),
                f"Tool '{tool.get('name')}' cannot have both defer_loading=true and cache_control set. "
                "Tools with defer_loading cannot use prompt caching.",
            )


@rules.warn("anthropic-too-many-strict-tools", THIN, "Set `strict` on at most 20 tools.", needs=("tools",))
def too_many_strict_tools(conversation: Conversation) -> Findings:
    """More than 20 tools are strict, not counting deferred ones."""
    tools = objects(conversation.body["tools"])
    number = sum(tool.get("strict") is True and not tool.get("defer_loading") for tool in tools)
    if number > 20:
        yield Finding(("tools",), f"{number} tools are strict, and the limit is 20")

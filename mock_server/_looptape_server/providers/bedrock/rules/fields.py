"""Rules on single fields of tools and blocks."""

import re
from typing import Any

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.bedrock.request import tool_specs
from _looptape_server.providers.bedrock.rules.constraints import check
from _looptape_server.providers.bedrock.rules.places import dotted
from _looptape_server.providers.bedrock.service_model import REQUEST
from _looptape_server.wire.json_values import JsonPath, as_list, as_object, as_text, without

rules: RuleTable = RuleTable()

_TOOL_TURNS = (Trait.TOOL_TURNS,)
_TOOLS = ("toolConfig",)
_HAVE_OWN_RULES = frozenset(("ToolName", "ToolUseId", "NonEmptyString", "ConversationRole", "Document"))
_POINTER = re.compile(r"(/([^/~]|~[01])*)+")


def _not_an_object(at: JsonPath) -> Finding:
    return Finding(
        at, f"The format of the value at {dotted(at)} is invalid. Provide a json object for the field and try again."
    )


def _content(result: Any) -> list[Any]:
    return as_list(as_object(result).get("content"))


@rules.reject(
    "converse-tool-name",
    STRONG,
    "Use at most 64 letters, digits, `_` and `-`. If the model made a name up, replace it in the history too.",
)
def tool_name(conversation: Conversation) -> Findings:
    """The name of a tool, or of a call in the history, has a character that is not allowed, or is too long."""
    for at, spec in tool_specs(conversation.body):
        yield from check("ToolName", (*at, "name"), as_text(spec.get("name")))
    for call in conversation.unchecked.calls:
        yield from check("ToolName", (*call.at, "toolUse", "name"), call.name)


@rules.reject(
    "converse-tool-use-id",
    STRONG,
    "Keep the `toolUseId` as it was served. One of your own may have 64 letters, digits and `_.:-`.",
    needs=_TOOL_TURNS,
)
def tool_use_id(conversation: Conversation) -> Findings:
    """A `toolUseId` is missing, has a character that is not allowed, or is too long."""
    for key, parts in (("toolUse", conversation.calls), ("toolResult", conversation.results)):
        for part in parts:
            yield from check("ToolUseId", (*part.at, key, "toolUseId"), part.id)


@rules.reject(
    "converse-empty-field", STRONG, "Leave out an empty `toolConfig`, description, system block or stop sequence."
)
def empty_field(conversation: Conversation) -> Findings:
    """The list of tools, a tool's description, a system text or a stop sequence is empty."""
    body = conversation.body
    if as_object(body.get("toolConfig")).get("tools") == []:
        yield from check("ToolConfigurationToolsList", ("toolConfig", "tools"), [])
    for at, spec in tool_specs(body):
        yield from check("NonEmptyString", (*at, "description"), spec.get("description"))
    for n, block in enumerate(as_list(body.get("system"))):
        yield from check("NonEmptyString", ("system", n, "text"), as_object(block).get("text"))
    for n, sequence in enumerate(conversation.stop_sequences):
        yield from check("NonEmptyString", ("inferenceConfig", "stopSequences", n), sequence)


@rules.reject("converse-unknown-role", THIN, "Use `user` or `assistant`. Results go in a `user` message.")
def unknown_role(conversation: Conversation) -> Findings:
    """A message has an unknown role, or none."""
    for turn in conversation.unchecked.turns:
        yield from check("ConversationRole", ("messages", turn.start, "role"), turn.role)


@rules.reject("converse-constraint", STRONG, "Send what the message asks for. boto3 checks only some of this itself.")
def constraint(conversation: Conversation) -> Findings:
    """Any other value breaks an enum, a pattern, a limit or a required field of botocore's service model."""
    settings = conversation.settings
    if as_object(settings.get("toolConfig")).get("tools") == []:  # That has its own rule.
        settings = without(settings, "toolConfig")
    yield from check(REQUEST, (), settings, _HAVE_OWN_RULES)
    for i, message in conversation.unchecked.numbered_items:
        yield from check("Message", ("messages", i), message, _HAVE_OWN_RULES)


@rules.reject(
    "converse-response-field-path",
    THIN,
    "Write each path as a JSON Pointer, such as `/stop_sequence`.",
    needs=("additionalModelResponseFieldPaths",),
)
def response_field_path(conversation: Conversation) -> Findings:
    """A path in `additionalModelResponseFieldPaths` is no JSON Pointer."""
    for n, path in enumerate(as_list(conversation.body["additionalModelResponseFieldPaths"])):
        if not _POINTER.fullmatch(as_text(path)):
            at = ("additionalModelResponseFieldPaths", n)
            yield Finding(at, f"The value at {dotted(at)} is not a valid JSON Pointer.")


@rules.reject("converse-duplicate-tool-name", STRONG, "Offer each tool once.", needs=_TOOLS)
def duplicate_tool_name(conversation: Conversation) -> Findings:
    """Two tools share a name."""
    seen = set()
    for at, spec in tool_specs(conversation.body):
        name = as_text(spec.get("name"))
        if name in seen:
            yield Finding(at, f"The tool {clip(name)} is already defined at {dotted(at[:3])}.")
        seen.add(name)


@rules.reject("converse-schema-not-object", THIN, "Give the schema `'type': 'object'` at its top.", needs=_TOOLS)
def schema_not_object(conversation: Conversation) -> Findings:
    """A tool's schema has another type than `object`."""
    for at, spec in tool_specs(conversation.body):
        if as_object(as_object(spec.get("inputSchema")).get("json")).get("type", "object") != "object":
            place = (*at, "inputSchema", "json", "type")
            yield Finding(place, f"The value at {dotted(place)} must be one of the following: object.")


@rules.reject(
    "converse-tool-input-not-object",
    STRONG,
    "A stream gives the input as text, and none for a call without arguments. Parse it: `json.loads(text or '{}')`.",
    needs=_TOOL_TURNS,
)
def input_not_object(conversation: Conversation) -> Findings:
    """A call's input is no object."""
    for call in conversation.unchecked.calls:
        at = (*call.at, "toolUse", "input")
        if call.value is None:
            yield Finding(at, f"The value at {dotted(at)} is empty.")
        elif type(call.value) is not dict:
            yield _not_an_object(at)


@rules.reject(
    "converse-result-json-not-object",
    THIN,
    "Send any value but a dict as text: `{'text': json.dumps(value)}`.",
    needs=_TOOL_TURNS,
)
def result_json_not_object(conversation: Conversation) -> Findings:
    """A `json` block of a result holds a list, a string or a number."""
    for result in conversation.unchecked.results:
        for k, block in enumerate(_content(result.raw["toolResult"])):
            if not isinstance(as_object(block).get("json"), dict | None):
                yield _not_an_object((*result.at, "toolResult", "content", k, "json"))


@rules.reject("converse-error-result-empty", THIN, "Say what failed, or that there was no output.", needs=_TOOL_TURNS)
def error_result_empty(conversation: Conversation) -> Findings:
    """An error result has no content. Any other result with none, or with empty text, only warns."""
    for result in conversation.unchecked.results:
        at = (*result.at, "toolResult")
        content = _content(result.raw["toolResult"])
        if result.error_flag and content in ([], [{"text": ""}]):
            message = f"The content field at {dotted(at)} cannot be empty when status value is error."
            yield Finding(at, message, doubtful=bool(content))
        elif content in ([], [{"text": ""}]):
            yield Finding(at, f"The content field at {dotted(at)} is empty.", doubtful=True)

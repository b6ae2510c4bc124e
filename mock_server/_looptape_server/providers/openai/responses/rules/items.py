"""Rules on the shape of input items."""

from _looptape_server.checks.pairing import AS_JSON
from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import suggest
from _looptape_server.providers.openai.findings import (
    ARGUMENTS_AS_SERVED,
    STRING_OR_PARTS,
    empty_string,
    invalid,
    missing,
    not_among,
    too_long,
    unknown,
    wrong_type,
)
from _looptape_server.providers.openai.responses.request import is_reference
from _looptape_server.providers.openai.responses.rules.places import is_sent_as, sent_items, sent_objects
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

rules: RuleTable = RuleTable()

_DUMP = "pass the item itself, or `item.model_dump(exclude_unset=True, by_alias=True, exclude={'parsed_arguments'})`."
_NOT_THE_REPLY = "Append the reply's items, and not the reply: `input += response.output`."
_MAX_ID_LENGTH = 64
_ID_PREFIXES = {"message": "msg", "function_call": "fc", "custom_tool_call": "ctc"}
_ROLES = ("assistant", "system", "developer", "user")
_PARTS = ("input_text", "input_image", "output_text", "refusal", "input_file", "computer_screenshot", "summary_text")
_FROM_CODEX = frozenset(("internal_chat_message_metadata_passthrough", "encrypted_function_args"))
"""Keys that no SDK has, and that OpenAI takes from its own client."""
_KNOWN_KEYS = {
    "message": frozenset("type id status role content phase".split()),
    "function_call": frozenset("type id status call_id name arguments async caller namespace".split()),
    "function_call_output": frozenset("type id status call_id name output caller namespace".split()),
    "reasoning": frozenset("type id status summary content encrypted_content".split()),
}


def _is_message(item: JsonObject) -> bool:
    """True if the item has the type `message`, or has no type and is no reference."""
    return (item.get("type") or "message") == "message" and not is_reference(item)


@rules.reject("responses-unknown-role", STRONG, "Send a result as `{'type': 'function_call_output', 'call_id': ...}`.")
def unknown_role(conversation: Conversation) -> Findings:
    """A message has a role such as `tool`, or an item is no object."""
    for i, item in sent_items(conversation):
        if type(item) is not dict:
            hint = "Add a reply's items one by one: `input += response.output`."
            yield wrong_type(("input", i), "an input item", item, hint)
        elif _is_message(item) and item.get("role") not in _ROLES:
            hint = _NOT_THE_REPLY if "object" in item else ""
            yield not_among(("input", i), item.get("role", ""), _ROLES, hint)


@rules.reject("responses-unknown-item-field", STRONG, "Pass the item itself.")
def unknown_field(conversation: Conversation) -> Findings:
    """An item has a key that is known not to belong, such as `async_`. Other unknown keys warn."""
    for i, item in sent_objects(conversation):
        # A reference without a type passes as a message: it has only keys that a message has.
        kind = as_text(item.get("type") or "message")
        known = _KNOWN_KEYS.get(kind)
        if known and not known.issuperset(item):
            for key in sorted(item.keys() - known - _FROM_CODEX):
                yield _unknown_key(("input", i, key), kind, key)
        if kind == "reasoning" and "status" in item and item["status"] is None:
            yield unknown(("input", i, "status"), f"`model_dump()` wrote `status`: {_DUMP}")
        if kind == "message" and "phase" in item and item.get("role") == "user":
            yield unknown(("input", i, "phase"), "Only an assistant message has a `phase`.")


def _unknown_key(at: JsonPath, kind: str, key: str) -> Finding:
    if key == "tool_calls":
        return unknown(at, "That is Chat's shape. Replay calls as items: `input += response.output`.")
    if kind == "function_call" and key in ("async_", "parsed_arguments"):
        return unknown(at, f"`model_dump()` wrote `{key}`: {_DUMP}")
    return unknown(at, f"A {kind} item has no `{key}`. {suggest(key, sorted(_KNOWN_KEYS[kind]))}", doubtful=True)


@rules.reject("responses-call-shape", THIN, "Replay a call whole: pass the item itself.", needs=(Trait.TOOL_TURNS,))
def call_shape(conversation: Conversation) -> Findings:
    """A function call lacks its `call_id`, name or arguments, or its `call_id` is empty."""
    for call in conversation.unchecked.calls:
        for key in ("call_id", "name", "arguments"):
            if key not in call.raw and is_sent_as(conversation, call, "function_call"):
                yield missing((*call.at, key))
        if call.raw.get("call_id") == "" and is_sent_as(conversation, call, "function_call"):
            yield empty_string((*call.at, "call_id"))


@rules.reject("responses-arguments-not-string", STRONG, ARGUMENTS_AS_SERVED, needs=(Trait.TOOL_TURNS,))
def arguments_not_string(conversation: Conversation) -> Findings:
    """A function call's arguments are no string."""
    for call in conversation.unchecked.calls:
        if type(call.value) is not str and "arguments" in call.raw and is_sent_as(conversation, call, "function_call"):
            yield wrong_type((*call.at, "arguments"), "a string", call.value)


@rules.reject("responses-output-wrong-type", STRONG, AS_JSON, needs=(Trait.TOOL_TURNS,))
def output_wrong_type(conversation: Conversation) -> Findings:
    """A function's output is neither a string nor a list of typed parts."""
    for result in conversation.unchecked.results:
        output = result.value
        if type(output) is str or not is_sent_as(conversation, result, "function_call_output"):
            continue
        at = (*result.at, "output")
        if output is None:
            yield missing(at, "Put the result in `output`. For a tool that returns None, send `'null'`.")
        elif type(output) is not list:
            yield wrong_type(at, STRING_OR_PARTS, output)
        else:
            for j, part in enumerate(output):
                if "type" not in as_object(part):
                    yield missing((*at, j, "type"))


@rules.reject("responses-content-part-role", STRONG, "Use `output_text` for the assistant and `input_text` otherwise.")
def content_part_role(conversation: Conversation) -> Findings:
    """An assistant message holds `input_text`, or a message holds a part of Chat's."""
    for i, item in sent_objects(conversation):
        if "content" not in item or not _is_message(item):
            continue
        for j, part in enumerate(as_list(item["content"])):
            kind = as_object(part).get("type")
            if kind in ("text", "image_url"):
                yield not_among(("input", i, "content", j, "type"), kind, _PARTS)
            elif kind == "input_text" and item.get("role") == "assistant":
                yield not_among(("input", i, "content", j), kind, ("output_text", "refusal"))
            elif kind == "input_image" and type(url := part.get("image_url")) is dict:
                hint = "That is Chat's shape. Pass the URL itself as `image_url`."
                yield wrong_type(("input", i, "content", j, "image_url"), "an image URL", url, hint)


@rules.reject("responses-id-length", STRONG, "Keep ids as they were served, or make yours shorter.")
def id_length(conversation: Conversation) -> Findings:
    """A `call_id` or an item's id has more than 64 characters."""
    for i, item in sent_objects(conversation):
        for key in ("call_id", "id"):
            if key in item and type(item[key]) is str and len(item[key]) > _MAX_ID_LENGTH:
                yield too_long(("input", i, key), item[key], _MAX_ID_LENGTH)


@rules.reject(
    "responses-item-id-prefix", STRONG, "Leave `id` out, or keep it as served. A call's id goes in `call_id`."
)
def id_prefix(conversation: Conversation) -> Findings:
    """The `id` of a message or a call does not begin with `msg`, `fc` or `ctc`, or a reasoning item's is empty."""
    for i, item in sent_objects(conversation):
        if "id" not in item or type(id := item["id"]) is not str:
            continue
        prefix = _ID_PREFIXES.get("message" if _is_message(item) else as_text(item.get("type")), "")
        if not id and item.get("type") == "reasoning":  # github.com/langchain-ai/langchainjs/issues/11044
            why = "Expected an ID that contains letters, numbers, underscores, or dashes"
            yield invalid(
                ("input", i, "id"), f"''. {why}, but this value contained additional characters.", "invalid_value"
            )
        if id.startswith(prefix):
            continue
        was_scripted = id != item.get("call_id") and conversation.context.memory.get(id)  # A script may give any id.
        if not was_scripted:
            yield invalid(("input", i, "id"), f"'{id}'. Expected an ID that begins with '{prefix}'.", "invalid_value")

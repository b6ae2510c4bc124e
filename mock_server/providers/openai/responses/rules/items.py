"""Rules on the shape of input items."""

from looptape.mock_server.checks.pairing import AS_JSON
from looptape.mock_server.checks.rules import IRREGULAR, STRONG, THIN, TOOL_TURNS, Findings, RuleTable
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.wording import suggest
from looptape.mock_server.providers.openai.findings import (
    ARGUMENTS_AS_SERVED,
    STRING_OR_PARTS,
    invalid,
    missing,
    not_among,
    too_long,
    unknown,
    wrong_type,
)
from looptape.mock_server.providers.openai.responses.read import is_reference
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

rules = RuleTable()

_DUMP = "pass the item itself, or `item.model_dump(exclude_unset=True, by_alias=True, exclude={'parsed_arguments'})`."
_ROLES = ("assistant", "system", "developer", "user")
_PARTS = ("input_text", "input_image", "output_text", "refusal", "input_file", "computer_screenshot", "summary_text")
_KNOWN_KEYS = {
    "message": frozenset("type id status role content phase".split()),
    "function_call": frozenset("type id status call_id name arguments async caller namespace".split()),
    "function_call_output": frozenset("type id status call_id name output caller namespace".split()),
    "reasoning": frozenset("type id status summary content encrypted_content".split()),
}


def _kind(item: JsonObject) -> str:
    return "item_reference" if is_reference(item) else as_text(item.get("type") or "message")


def _irregular(conversation: Conversation, kind: str = "") -> list[tuple[JsonPath, JsonObject]]:
    return [
        (at, item) for at, item in conversation.irregular if type(item) is dict and (not kind or _kind(item) == kind)
    ]


@rules.reject(
    "responses-unknown-role", STRONG, "Send a result as `{'type': 'function_call_output', 'call_id': ...}`.", IRREGULAR
)
def unknown_role(conversation: Conversation) -> Findings:
    """A message has a role such as `tool`, or an item is no object."""
    for at, item in conversation.irregular:
        if type(item) is not dict:
            yield wrong_type(at, "an input item", item, "Add a reply's items one by one: `input += response.output`.")
        elif _kind(item) == "message" and item.get("role") not in _ROLES:
            whole = "Append the reply's items, and not the reply: `input += response.output`." * ("object" in item)
            yield not_among(at, item.get("role", ""), _ROLES, whole)


@rules.reject("responses-unknown-item-field", STRONG, "Pass the item itself.", IRREGULAR)
def unknown_field(conversation: Conversation) -> Findings:
    """An item has a key that is known not to belong, such as `async_`. Other unknown keys warn."""
    for at, item in _irregular(conversation):
        kind = _kind(item)
        for key in sorted(item.keys() - _KNOWN_KEYS[kind]) if kind in _KNOWN_KEYS else ():
            if key == "tool_calls":
                yield unknown((*at, key), "That is Chat's shape. Replay calls as items: `input += response.output`.")
            elif kind == "function_call" and key in ("async_", "parsed_arguments"):
                yield unknown((*at, key), f"`model_dump()` wrote `{key}`: {_DUMP}")
            else:
                yield unknown(
                    (*at, key),
                    f"A {kind} item has no `{key}`. {suggest(key, sorted(_KNOWN_KEYS[kind]))}",
                    doubtful=True,
                )
        if kind == "reasoning" and item.get("status", "") is None:
            yield unknown((*at, "status"), f"`model_dump()` wrote `status`: {_DUMP}")
        if kind == "message" and item.get("role") == "user" and "phase" in item:
            yield unknown((*at, "phase"), "Only an assistant message has a `phase`.")


@rules.reject("responses-call-shape", THIN, "Replay a call whole: pass the item itself.", IRREGULAR)
def call_shape(conversation: Conversation) -> Findings:
    """A function call lacks its `call_id`, name or arguments."""
    for at, item in _irregular(conversation, "function_call"):
        yield from (missing((*at, key)) for key in ("call_id", "name", "arguments") if key not in item)


@rules.reject("responses-arguments-not-string", STRONG, ARGUMENTS_AS_SERVED, IRREGULAR)
def arguments_not_string(conversation: Conversation) -> Findings:
    """A function call's arguments are no string."""
    for at, item in _irregular(conversation, "function_call"):
        if not isinstance(item.get("arguments", ""), str):
            yield wrong_type((*at, "arguments"), "a string", item["arguments"])


@rules.reject("responses-output-wrong-type", STRONG, AS_JSON, IRREGULAR)
def output_wrong_type(conversation: Conversation) -> Findings:
    """A function's output is neither a string nor a list of typed parts."""
    for at, item in _irregular(conversation, "function_call_output"):
        output = item.get("output")
        if output is None:
            yield missing((*at, "output"), "Put the result in `output`. For a tool that returns None, send `'null'`.")
        elif not isinstance(output, str | list):
            yield wrong_type((*at, "output"), STRING_OR_PARTS, output)
        for j, part in enumerate(as_list(output)):
            if "type" not in as_object(part):
                yield missing((*at, "output", j, "type"))


@rules.reject(
    "responses-content-part-role", STRONG, "Use `output_text` for the assistant and `input_text` otherwise.", IRREGULAR
)
def content_part_role(conversation: Conversation) -> Findings:
    """An assistant message holds `input_text`, or a message holds a part of Chat's."""
    for at, item in _irregular(conversation, "message"):
        for j, part in enumerate(as_list(item.get("content"))):
            kind = as_object(part).get("type")
            if kind in ("text", "image_url"):
                yield not_among((*at, "content", j, "type"), kind, _PARTS)
            elif kind == "input_text" and item.get("role") == "assistant":
                yield not_among((*at, "content", j), kind, ("output_text", "refusal"))


@rules.reject("responses-id-length", STRONG, "Keep ids as they were served, or make yours shorter.", IRREGULAR)
def id_length(conversation: Conversation) -> Findings:
    """A `call_id` or an item's id has more than 64 characters."""
    for at, item in _irregular(conversation):
        for key in ("call_id", "id"):
            if len(id := as_text(item.get(key))) > 64:
                yield too_long((*at, key), id, 64)


@rules.reject(
    "responses-item-id-prefix", STRONG, "`id` is the item's own; the call's id goes in `call_id`.", TOOL_TURNS
)
def id_prefix(conversation: Conversation) -> Findings:
    """A function call's `id` does not begin with `fc`."""
    for call in conversation.calls:
        id = call.raw.get("id")
        if type(id) is str and not id.startswith("fc") and call.raw["type"] == "function_call":
            if not conversation.context.memory.get(id) or id == call.id:  # a script may give an item of its own
                yield invalid((*call.at, "id"), f"'{id}'. Expected an ID that begins with 'fc'.", "invalid_value")

"""Rules on the shape of messages, and on pairing each tool call with its result."""

from itertools import islice, takewhile

from _looptape_server.checks.owed_results import lost_calls
from _looptape_server.checks.pairing import (
    ANSWER_EVERY_CALL,
    AS_JSON,
    NESTED_LIST,
    lacking_results,
    stray_result_hint,
    unanswered_hint,
)
from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.model.wording import clip
from _looptape_server.providers.openai.chat.request import is_legacy
from _looptape_server.providers.openai.findings import (
    ARGUMENTS_AS_SERVED,
    STRING_OR_PARTS,
    empty_array,
    empty_string,
    missing,
    not_among,
    too_long,
    wrong_type,
)
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, objects, show_path

rules: RuleTable = RuleTable()

_ROLES = ("system", "assistant", "user", "function", "tool", "developer")
_TOOL_PARTS = ("text", "refusal", "image_url", "input_audio")
"""What OpenAI's error lists, although a tool message is only meant to hold text."""
_IN_PLACE_OF_CONTENT = ("tool_calls", "function_call", "refusal", "audio")


def _content_lists(conversation: Conversation) -> list[tuple[JsonPath, JsonObject]]:
    """Return each message whose content is a list, with its place."""
    return [
        (("messages", i), message)
        for i, message in conversation.unchecked.numbered_items
        if type(message) is dict and type(message.get("content")) is list
    ]


def _about(at: JsonPath, key: str, message: str, hint: str = "") -> Finding:
    """Return a finding about a message's key, with `param` as OpenAI spells it there."""
    return Finding(at, message, f"messages.[{at[1]}].{key}", hint=hint)


def _stray_hint(conversation: Conversation, result: Part, unanswered: list[Part]) -> str:
    append = "`messages.append(reply.choices[0].message)`"
    return stray_result_hint(conversation, result, unanswered, append=append, id_key="`tool_call_id=call.id`")


@rules.reject("chat-unknown-role", THIN, "Use system, developer, user, assistant or tool.")
def unknown_role(conversation: Conversation) -> Findings:
    """A message has an unknown role, or none."""
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            hint = NESTED_LIST if type(message) is list else "Make every message a dict with a role."
            yield wrong_type(("messages", i), "an object", message, hint)
        elif "role" not in message:
            hint = "Append the reply's message, `reply.choices[0].message`, and not the reply."
            yield missing(("messages", i, "role"), hint)
        elif message["role"] not in _ROLES:
            yield not_among(("messages", i, "role"), message["role"], _ROLES)


@rules.reject("chat-content-wrong-type", STRONG, AS_JSON)
def content_wrong_type(conversation: Conversation) -> Findings:
    """A message's content is an object, a number or a boolean."""
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            continue
        content = message.get("content")
        if content is not None and type(content) is not str and type(content) is not list:
            yield wrong_type(("messages", i, "content"), STRING_OR_PARTS, content)


@rules.reject("chat-content-part-without-type", STRONG, AS_JSON)
def part_without_type(conversation: Conversation) -> Findings:
    """A list of content holds something that is no typed part."""
    for at, message in _content_lists(conversation):
        for j, part in enumerate(message["content"]):
            if type(part) is not dict:
                yield wrong_type((*at, "content", j), "an object", part)
            elif "type" not in part:
                yield missing((*at, "content", j, "type"))


@rules.reject("chat-tool-calls-empty", THIN, "Leave `tool_calls` out when there are none.")
def tool_calls_empty(conversation: Conversation) -> Findings:
    """An assistant message has an empty list of tool calls."""
    for turn in conversation.unchecked.turns:
        if turn.role == "assistant" and conversation.items[turn.start].get("tool_calls") == []:
            yield empty_array(("messages", turn.start, "tool_calls"))


@rules.reject(
    "chat-tool-call-shape",
    STRONG,
    "Replay a call whole: its id, type, function name and arguments.",
    needs=(Trait.TOOL_TURNS,),
)
def call_shape(conversation: Conversation) -> Findings:
    """A tool call lacks its id, type, function, name or arguments, or its name is empty."""
    for call in conversation.unchecked.calls:
        if is_legacy(call):
            continue
        if call.raw.get("id") is None:
            yield missing((*call.at, "id"))
        kind = call.raw.get("type")
        if kind is None:
            yield missing((*call.at, "type"))
        if kind != "function":
            continue
        function = call.raw.get("function")
        if function is None:
            yield missing((*call.at, "function"))
        elif type(function) is not dict or function.get("name") is None:
            yield missing((*call.at, "function", "name"))
        elif function["name"] == "":
            yield empty_string((*call.at, "function", "name"))
        elif function.get("arguments") is None:
            yield missing((*call.at, "function", "arguments"))


@rules.reject("chat-arguments-not-string", STRONG, ARGUMENTS_AS_SERVED, needs=(Trait.TOOL_TURNS,))
def arguments_not_string(conversation: Conversation) -> Findings:
    """A tool call's arguments are no string."""
    for call in conversation.unchecked.calls:
        if type(call.value) is not str and "arguments" in as_object(call.raw.get("function")):
            yield wrong_type((*call.at, "function", "arguments"), "a string", call.value)


@rules.warn(
    "chat-tool-call-id-length",
    DISPUTED,
    "Keep the id as it was served, or make yours shorter.",
    needs=(Trait.TOOL_TURNS,),
)
def id_length(conversation: Conversation) -> Findings:
    """A tool call's id has more than 64 characters."""
    for call in conversation.unchecked.calls:
        if len(call.id) > 64:
            yield too_long((*call.at, "id"), call.id, 64)


@rules.warn("chat-image-outside-user", DISPUTED, "Send the image in a user message, after the tool results.")
def image_outside_user(conversation: Conversation) -> Findings:
    """A message that is not the user's holds an image."""
    for at, message in _content_lists(conversation):
        role = message.get("role")
        if role != "user" and any(part.get("type") == "image_url" for part in objects(message.get("content"))):
            yield Finding(
                at,
                f"Invalid '{show_path(at)}'. Image URLs are only allowed for messages with role 'user', but this "
                f"message with role '{role}' contains an image URL.",
            )


@rules.reject(
    "chat-file-in-tool-message",
    STRONG,
    "Make the result text, and send a file in a user message, after the tool results.",
    needs=(Trait.TOOL_TURNS,),
)
def file_in_tool_message(conversation: Conversation) -> Findings:
    """A tool message holds a file."""
    for at, message in _content_lists(conversation):
        if message.get("role") == "tool":
            for j, part in enumerate(message["content"]):
                if as_object(part).get("type") == "file":
                    yield not_among((*at, "content", j), "file", _TOOL_PARTS)


@rules.reject(
    "chat-tool-call-id-missing",
    THIN,
    "Give the result the id of its call: `tool_call_id=call.id`.",
    needs=(Trait.TOOL_TURNS,),
)
def id_missing(conversation: Conversation) -> Findings:
    """A tool message has no `tool_call_id`."""
    for result in conversation.unchecked.results:
        if result.raw.get("tool_call_id") is None and not is_legacy(result):
            why = "Missing parameter 'tool_call_id': messages with role 'tool' must have a 'tool_call_id'."
            yield _about(result.at, "tool_call_id", why)


@rules.reject("chat-tool-call-id-unknown", STRONG, "Give the result the id of its call.", needs=(Trait.TOOL_TURNS,))
def id_unknown(conversation: Conversation) -> Findings:
    """A tool message answers none of the calls just before it."""
    for calls, turn in conversation.unpaired:
        if not calls:
            continue
        called = {call.id for call in calls}
        for result in turn.results:
            if result.id not in called:
                why = f"'tool_call_id' of '{result.id}' not found in 'tool_calls' of previous message."
                hint = _stray_hint(conversation, result, lacking_results(calls, turn.results))
                yield _about(result.at, "tool_call_id", f"Invalid parameter: {why}", hint)


@rules.reject("chat-duplicate-tool-message", STRONG, "Send each result once.", needs=(Trait.TOOL_TURNS,))
def duplicate_result(conversation: Conversation) -> Findings:
    """Two tool messages in a row answer the same call."""
    for turn in conversation.unchecked.turns:
        if len(turn.results) < 2:
            continue
        seen: dict[str, Part] = {}
        for result in turn.results:
            if result.id in seen:
                places = f"in {show_path(seen[result.id].at)} and {show_path(result.at)}"
                why = f"Invalid parameter: Duplicate value for 'tool_call_id' of '{result.id}', {places}."
                yield _about(result.at, "tool_call_id", why)
            seen[result.id] = result


@rules.reject(
    "chat-tool-calls-unanswered", STRONG, f"{ANSWER_EVERY_CALL}, before any other message.", needs=(Trait.TOOL_TURNS,)
)
def calls_unanswered(conversation: Conversation) -> Findings:
    """A tool call has no result among the tool messages directly after it."""
    for calls, turn in conversation.unpaired:
        if unanswered := lacking_results(calls, turn.results):
            yield Finding(
                unanswered[0].at,
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                "'tool_call_id'. The following tool_call_ids did not have response messages: "
                + ", ".join(call.id for call in unanswered),
                "messages",
                hint=unanswered_hint(conversation, unanswered[0]),
            )


@rules.reject(
    "chat-tool-message-without-call",
    STRONG,
    "Append the assistant reply before its results.",
    needs=(Trait.TOOL_TURNS,),
)
def result_without_call(conversation: Conversation) -> Findings:
    """Tool messages do not directly follow a message with tool calls."""
    for calls, turn in conversation.unpaired:
        if not calls:  # The misspelling is the provider's.
            why = "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
            first = turn.results[0]
            yield _about(first.at, "role", f"Invalid parameter: {why}", _stray_hint(conversation, first, []))


@rules.reject("chat-content-null", STRONG, "Send a string. For a tool that returns None, send `json.dumps(None)`.")
def content_null(conversation: Conversation) -> Findings:
    """A message has no content, and is no assistant message with a call, a refusal or audio."""
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict or message.get("content") is not None or _may_lack_content(message):
            continue
        at = ("messages", i)
        if message.get("role") != "developer":
            yield _about(at, "content", "Invalid value for 'content': expected a string, got null.")
        elif "content" in message:
            yield wrong_type((*at, "content"), STRING_OR_PARTS, None)
        else:
            yield missing((*at, "content"))


def _may_lack_content(message: JsonObject) -> bool:
    role = message.get("role")
    if role == "assistant":
        for key in _IN_PLACE_OF_CONTENT:
            if message.get(key) is not None:
                return True
    return role == "function"


@rules.warn(
    "chat-function-call-unanswered",
    THIN,
    "Answer a `function_call` with `{'role': 'function', 'name': ..., 'content': ...}`, also if the tool fails.",
    needs=("functions",),
)
def function_call_unanswered(conversation: Conversation) -> Findings:
    """A served `function_call` has no `function` message that answers it. This fails."""
    if not conversation.gather(_legacy_calls):
        return
    turns = conversation.turns
    for position, turn in enumerate(turns):
        if calls := [call for call in turn.calls if is_legacy(call)]:
            later = takewhile(lambda one: not one.calls, islice(turns, position + 1, None))
            for call in lost_calls(conversation, calls, [result for one in later for result in one.results]):
                yield Finding(call.at, f"The call to {clip(call.name)} has no 'function' message.", fails=True)


def _legacy_calls(stretch: Stretch) -> list[Part]:
    return [call for call in stretch.calls if not call.id and is_legacy(call)]

"""Rules on stored state, and on pairing each tool call with its output."""

from bisect import bisect_left
from functools import cache, partial
from itertools import pairwise
from operator import itemgetter

from _looptape_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, other_parts, stray_result_hint
from _looptape_server.checks.rules import DISPUTED, STRONG, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.model.memory import Memory
from _looptape_server.providers.openai.responses.request import is_reference, stored_items
from _looptape_server.providers.openai.responses.rules.places import sent_objects
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_text, objects

rules: RuleTable = RuleTable()

_WHOLE_OUTPUT = "Replay the whole output, reasoning included: `input += response.output`."
_NOT_HELD = (
    "With `store=False`, a WebSocket holds only the latest response of each lane, and drops that after an error. "
    "On a new connection or after an error, send the whole history as `input`, with no `previous_response_id`."
)
_NEED_A_CALL = ("function_call_output", "custom_tool_call_output")


def _item_ids(stretch: Stretch) -> list[tuple[int, str]]:
    """Return the index and the id of each item that has one, stored or sent."""
    return [(i, item["id"]) for i, item in stretch.numbered_items if type(item) is dict and type(item.get("id")) is str]


def _all_ids(conversation: Conversation) -> set[str]:
    return set(map(itemgetter(1), conversation.gather(_item_ids)))


def _only_named(stretch: Stretch) -> list[tuple[int, str]]:
    """Return the index and the id of each item that does not bring its own content."""
    return [(i, id) for i, id in _item_ids(stretch) if _is_only_named(stretch.items[i - stretch.start])]


def _calls_without_output(stretch: Stretch) -> list[Part]:
    return lacking_results(stretch.calls, stretch.results)


def _outputs_without_call(stretch: Stretch) -> list[Part]:
    called = {call.id for call in stretch.calls}
    return [result for result in stretch.results if result.id and result.id not in called]


def _stored_neighbours(memory: Memory, id: str) -> list[tuple[JsonObject, JsonObject]]:
    """Return each item with the next, in the stored response that has an item with this id."""
    served = memory.get(id)
    if served is None or not served.stored:
        return []
    return list(pairwise(served.output))


def _unanswered(conversation: Conversation) -> list[Part]:
    """Return the calls that have no output, and need one now."""
    lacking = conversation.gather(_calls_without_output)
    if lacking:  # An output may stand in another stretch.
        lacking = lacking_results(lacking, conversation.results)
    return [call for call in lacking if not _is_async(conversation, call)]


def _is_async(conversation: Conversation, call: Part) -> bool:
    declared = (tool for tool in objects(conversation.body.get("tools")) if tool.get("name") == call.name)
    return call.raw.get("async") is True or any(tool.get("async") is True for tool in declared)


def _no_output(conversation: Conversation, call: Part) -> Finding:
    hint = ""
    if not all(result.id for result in conversation.results):
        hint = "An output has no `call_id`: set `call_id=item.call_id`."
    return Finding(call.at, f"No tool output found for {_in_words(call)} {call.id}.", "input", hint=hint)


def _in_words(part: Part) -> str:
    """Return an item's type as the provider's errors spell it, such as `custom tool call`."""
    return as_text(part.raw["type"]).replace("_", " ")


@rules.reject(
    "responses-previous-response-not-found",
    STRONG,
    "That response was made with `store=False`, or deleted. Store it, or send the whole history as `input`.",
    needs=("previous_response_id",),
)
def previous_not_found(conversation: Conversation) -> Findings:
    """`previous_response_id` names a response of this server that is neither stored nor held by its WebSocket."""
    id = as_text(conversation.body["previous_response_id"])
    served = conversation.context.memory.get(id)
    if id in conversation.context.held or (served is None and id not in conversation.context.memory.lost):
        return
    is_response = served is None or (served.api == conversation.api and served.response.get("id") == id)
    if is_response and served and served.stored:
        return
    hint = "" if is_response else "That is not the id of a response. Pass `response.id`."
    if is_response and conversation.context.over_socket:
        hint = _NOT_HELD
    message = f"Previous response with id '{id}' not found."
    yield Finding(("previous_response_id",), message, "previous_response_id", "previous_response_not_found", hint)


@rules.reject(
    "responses-item-not-found",
    STRONG,
    "With `store=False`, pass items back whole, and reasoning with its `encrypted_content`.",
    status=404,
)
def item_not_found(conversation: Conversation) -> Findings:
    """An item is only named, and this server served it with `store: false`."""
    named = conversation.gather(_only_named)
    first_sent = bisect_left(named, len(stored_items(conversation.context)), key=itemgetter(0))
    for index, id in named[first_sent:]:
        served = conversation.context.memory.get(id)
        if served and not served.stored:
            yield Finding(
                conversation.item_paths[index],
                f"Item with id '{id}' not found. Items are not persisted when `store` is set to false. "
                "Try again with `store` set to true, or remove this item from your input.",
                "input",
            )


def _is_only_named(item: JsonObject) -> bool:
    return is_reference(item) or (item.get("type") == "reasoning" and not item.get("encrypted_content"))


@rules.reject("responses-duplicate-item-id", STRONG, "Append each item once.")
def duplicate_item(conversation: Conversation) -> Findings:
    """Two items share an id, also where the server already holds one of them."""
    item_ids = conversation.gather(_item_ids)
    if len(set(map(itemgetter(1), item_ids))) == len(item_ids):
        return
    first_places: dict[str, JsonPath] = {}
    for index, id in item_ids:
        at = conversation.item_paths[index]
        if id not in first_places:
            first_places[id] = at
        elif id and at[0] == "input":
            is_stored = first_places[id][0] == "history"
            hint = "The server already holds that item: send only what is new." if is_stored else ""
            message = f"Duplicate item found with id {id}. Remove duplicate items from your input and try again."
            yield Finding(at, message, "input", hint=hint)


@rules.reject("responses-item-without-reasoning", STRONG, _WHOLE_OUTPUT)
def item_without_reasoning(conversation: Conversation) -> Findings:
    """A stored item of this server comes back with its id, but without the reasoning item before it."""
    if not conversation.stored or len(conversation.items) < 2:
        return
    present = cache(partial(_all_ids, conversation))
    for index, id in _item_ids(conversation.unchecked):
        for before, item in _stored_neighbours(conversation.context.memory, id):
            if item.get("id") != id or item.get("type") not in ("function_call", "message"):
                continue
            if before.get("type") == "reasoning" and before.get("id") not in present():
                without = f"without its required 'reasoning' item: '{before.get('id')}'"
                message = f"Item '{id}' of type '{item['type']}' was provided {without}."
                yield Finding(conversation.item_paths[index], message, "input")


@rules.warn("responses-reasoning-without-following-item", DISPUTED, _WHOLE_OUTPUT, needs=(Trait.THOUGHTS,))
def reasoning_without_following(conversation: Conversation) -> Findings:
    """A stored reasoning item of this server comes back without the item that followed it."""
    present = _all_ids(conversation)
    for thought in conversation.unchecked.thoughts:
        id = thought.signature
        for item, after in _stored_neighbours(conversation.context.memory, id):
            if item.get("id") == id and "id" in after and as_text(after["id"]) not in present:
                message = f"Item '{id}' of type 'reasoning' was provided without its required following item."
                yield Finding(thought.at, message, "input")


@rules.reject(
    "responses-output-without-call", STRONG, "Append the reply's output before the results.", needs=(Trait.TOOL_TURNS,)
)
def output_without_call(conversation: Conversation) -> Findings:
    """A function's output answers no call, in the request or in the history that this server holds."""
    if conversation.partial:
        return
    strays = [result for result in conversation.gather(_outputs_without_call) if result.at[0] == "input"]
    if not strays:
        return
    called = {call.id for call in conversation.calls}  # A call may stand in another stretch.
    called |= {as_text(part.raw.get("call_id")) for part in other_parts(conversation)}
    for result in strays:
        if result.id not in called and result.raw["type"] in _NEED_A_CALL:
            append = "`input += response.output`, or pass `previous_response_id=response.id`"
            id_key = "`call_id=item.call_id`, and not `item.id`"
            hint = stray_result_hint(conversation, result, _unanswered(conversation), append=append, id_key=id_key)
            message = f"No tool call found for {_in_words(result)} with call_id {result.id}."
            yield Finding(result.at, message, "input", hint=hint)


@rules.reject("responses-call-without-output", STRONG, f"{ANSWER_EVERY_CALL}.", needs=(Trait.TOOL_TURNS,))
def call_without_output(conversation: Conversation) -> Findings:
    """A call to a function, or to another tool that the client runs, is in the input and has no output."""
    if conversation.partial and any(is_reference(item) for _, item in sent_objects(conversation)):
        return  # The output may be an item that this server cannot see.
    for call in _unanswered(conversation):
        if call.at[0] == "input":
            yield _no_output(conversation, call)


@rules.reject(
    "responses-chained-call-without-output",
    STRONG,
    f"{ANSWER_EVERY_CALL}.",
    needs=("previous_response_id", "conversation"),
)
def chained_call_without_output(conversation: Conversation) -> Findings:
    """A tool call in the history that this server holds has no output."""
    for call in _unanswered(conversation):
        if call.at[0] == "history":
            yield _no_output(conversation, call)


@rules.reject(
    "responses-approval-unanswered",
    STRONG,
    "Answer each with `{'type': 'mcp_approval_response', 'approval_request_id': item.id, 'approve': ...}`.",
)
def approval_unanswered(conversation: Conversation) -> Findings:
    """An MCP approval request is neither approved nor denied."""
    others = other_parts(conversation)
    if any(is_reference(part.raw) for part in others):
        return  # The answer may be an item that this server cannot see.
    answered = {as_text(part.raw.get("approval_request_id")) for part in others}
    requests = [part for part in others if part.raw.get("type") == "mcp_approval_request"]
    if waiting := [part for part in requests if as_text(part.raw.get("id")) not in answered]:
        ids = ", ".join(as_text(part.raw.get("id")) for part in waiting)
        yield Finding(waiting[0].at, f"The following MCP approval requests do not have an approval: {ids}", "input")

"""Rules on stored state, and on pairing each function call with its output."""

from itertools import pairwise

from looptape.mock_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, stray_result_hint
from looptape.mock_server.checks.rules import (
    DISPUTED,
    IRREGULAR,
    STRONG,
    THOUGHTS,
    TOOL_TURNS,
    Finding,
    Findings,
    RuleTable,
)
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.providers.openai.responses.read import is_reference
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_object, as_text, objects

rules = RuleTable()

_WHOLE_OUTPUT = "Replay the whole output, reasoning included: `input += response.output`."


def _identified(conversation: Conversation) -> list[tuple[JsonPath, JsonObject, str]]:
    """The place, item and id of each item that has one."""
    held = len(conversation.context.stored_history.items) if conversation.context.stored_history else 0
    return [
        (("input", i - held) if i >= held else ("history", i), item, item["id"])
        for i, item in enumerate(conversation.items)
        if type(item) is dict and "id" in item and type(item["id"]) is str
    ]


def _unanswered(conversation: Conversation) -> list[Part]:
    return [
        call for call in lacking_results(conversation.calls, conversation.results) if not _may_wait(conversation, call)
    ]


def _may_wait(conversation: Conversation, call: Part) -> bool:
    declared = (tool for tool in objects(conversation.body.get("tools")) if tool.get("name") == call.name)
    return call.raw.get("async") is True or any(tool.get("async") is True for tool in declared)


def _no_output(conversation: Conversation, call: Part) -> Finding:
    hint = (
        ""
        if all(result.id for result in conversation.results)
        else "An output has no `call_id`: set `call_id=item.call_id`."
    )
    return Finding(call.at, f"No tool output found for function call {call.id}.", "input", hint=hint)


@rules.reject(
    "responses-previous-response-not-found",
    STRONG,
    "That response was made with `store=False`, or deleted. Store it, or send the whole history as `input`.",
    "previous_response_id",
)
def previous_not_found(conversation: Conversation) -> Findings:
    """`previous_response_id` names a response of this server that is not stored."""
    id = as_text(conversation.body["previous_response_id"])
    if served := conversation.context.memory.get(id):
        is_response = served.api == conversation.api and served.response.get("id") == id
        if not (served.stored and is_response):
            yield Finding(
                ("previous_response_id",),
                f"Previous response with id '{id}' not found.",
                "previous_response_id",
                "previous_response_not_found",
                "" if is_response else "That is not the id of a response. Pass `response.id`.",
            )


@rules.reject(
    "responses-item-not-found",
    STRONG,
    "With `store=False`, pass items back whole, and reasoning with its `encrypted_content`.",
    IRREGULAR,
    status=404,
)
def item_not_found(conversation: Conversation) -> Findings:
    """An item is only named, and this server served it with `store: false`."""
    for at, item in conversation.irregular:
        item = as_object(item)
        if is_reference(item) or (item.get("type") == "reasoning" and not item.get("encrypted_content")):
            served = conversation.context.memory.get(as_text(item.get("id")))
            if served and not served.stored:
                yield Finding(
                    at,
                    f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false. "
                    "Try again with `store` set to true, or remove this item from your input.",
                    "input",
                )


@rules.reject("responses-duplicate-item-id", STRONG, "Append each item once.")
def duplicate_item(conversation: Conversation) -> Findings:
    """Two items share an id, also where the server already holds one of them."""
    first: dict[str, JsonPath] = {}
    for at, _, id in _identified(conversation) if len(conversation.items) > 1 else ():
        if id and first.setdefault(id, at) is not at and at[0] == "input":
            hint = "The server already holds that item: send only what is new." if first[id][0] == "history" else ""
            message = f"Duplicate item found with id {id}. Remove duplicate items from your input and try again."
            yield Finding(at, message, "input", hint=hint)


@rules.reject("responses-item-without-reasoning", STRONG, _WHOLE_OUTPUT)
def item_without_reasoning(conversation: Conversation) -> Findings:
    """A stored item of this server comes back with its id, but without the reasoning item before it."""
    items = (
        _identified(conversation)
        if conversation.context.memory and len(conversation.items) > 1 and conversation.body.get("store") is not False
        else []
    )
    present = {id for _, _, id in items}
    for at, _, id in items:
        served = conversation.context.memory.get(id)
        for before, item in pairwise(served.output) if served and served.stored else ():
            if item.get("id") == id and before.get("type") == "reasoning" and before.get("id") not in present:
                if item.get("type") in ("function_call", "message"):
                    without = f"without its required 'reasoning' item: '{before.get('id')}'"
                    yield Finding(at, f"Item '{id}' of type '{item['type']}' was provided {without}.", "input")


@rules.warn("responses-reasoning-without-following-item", DISPUTED, _WHOLE_OUTPUT, THOUGHTS)
def reasoning_without_following(conversation: Conversation) -> Findings:
    """A stored reasoning item of this server comes back without the item that followed it."""
    present = {id for _, _, id in _identified(conversation)}
    for thought in conversation.thoughts:
        served = conversation.context.memory.get(thought.signature)
        for item, after in pairwise(served.output) if served and served.stored else ():
            if item.get("id") == thought.signature and "id" in after and as_text(after["id"]) not in present:
                message = (
                    f"Item '{thought.signature}' of type 'reasoning' was provided without its required following item."
                )
                yield Finding(thought.at, message, "input")


@rules.reject("responses-output-without-call", STRONG, "Append the reply's output before the results.", TOOL_TURNS)
def output_without_call(conversation: Conversation) -> Findings:
    """A function's output answers no call, in the request or in the history that this server holds."""
    if conversation.partial:
        return
    called = {call.id for call in conversation.calls}
    strays = [
        result for result in conversation.results if result.id and result.id not in called and result.at[0] == "input"
    ]
    others = (part.raw for turn in conversation.turns for part in turn.parts if part.kind == "other")
    called_otherwise = {as_text(item.get("call_id")) for item in others} if strays else ()
    for result in strays:
        if result.id not in called_otherwise:
            append = "`input += response.output`, or pass `previous_response_id=response.id`"
            id_key = "`call_id=item.call_id`, and not `item.id`"
            hint = stray_result_hint(conversation, result, _unanswered(conversation), append=append, id_key=id_key)
            message = f"No tool call found for function call output with call_id {result.id}."
            yield Finding(result.at, message, "input", hint=hint)


@rules.reject("responses-call-without-output", STRONG, f"{ANSWER_EVERY_CALL}.", TOOL_TURNS)
def call_without_output(conversation: Conversation) -> Findings:
    """A function call in the input has no output."""
    if not any(is_reference(as_object(item)) and conversation.partial for _, item in conversation.irregular):
        yield from (_no_output(conversation, call) for call in _unanswered(conversation) if call.at[0] == "input")


@rules.reject(
    "responses-chained-call-without-output", STRONG, f"{ANSWER_EVERY_CALL}.", "previous_response_id conversation"
)
def chained_call_without_output(conversation: Conversation) -> Findings:
    """A function call in the history that this server holds has no output."""
    yield from (_no_output(conversation, call) for call in _unanswered(conversation) if call.at[0] == "history")

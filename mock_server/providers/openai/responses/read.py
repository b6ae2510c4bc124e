"""Read a Responses request, in one walk over its history."""

from typing import Any

from looptape.mock_server.model.conversation import (
    Conversation,
    Part,
    RequestContext,
    StoredHistory,
    Tool,
    Turn,
    text_of,
)
from looptape.mock_server.model.memory import Memory
from looptape.mock_server.providers.normalize import drop_noise, normalize_arguments, normalize_content
from looptape.mock_server.providers.openai.values import read_tool_choice
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_text, decode, objects, without

NAME = "openai-responses"

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_PLAIN_CALL = frozenset({"type", "id", "call_id", "name", "arguments", "status"})


def input_items(body: JsonObject) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if given and isinstance(given, str) else as_list(given)


def conversation_id(body: JsonObject) -> str:
    given = body.get("conversation")
    return as_text(given.get("id") if isinstance(given, dict) else given)


def is_reference(item: JsonObject) -> bool:
    """Its type may be left out, if it has nothing but an id."""
    kind = item.get("type")
    return "id" in item and (kind == "item_reference" or (kind is None and item.keys() <= {"id", "type"}))


def stored_history(body: JsonObject, memory: Memory) -> StoredHistory | None:
    served = memory.get(as_text(body.get("previous_response_id")))
    if served and served.api == NAME:
        earlier = served.stored_history.items if served.stored_history else []
        return StoredHistory([*earlier, *input_items(decode(served.request)), *served.output], upstream=served.upstream)
    return memory.conversations.get(conversation_id(body))


def read(body: JsonObject, context: RequestContext) -> Conversation:
    held = context.stored_history.items if context.stored_history else []
    given = input_items(body)
    conversation = Conversation(
        NAME,
        body,
        context,
        held + given,
        item_paths=[("history", i) for i in range(len(held))] + [("input", i) for i in range(len(given))],
        system=body.get("instructions"),
        system_path=("instructions",),
        partial=not context.stored_history and bool(body.get("previous_response_id") or body.get("conversation")),
        stored=body.get("store") is not False,
        conversation_id=conversation_id(body),
        tool_definitions=body.get("tools"),
        more_tools=bool(body.get("prompt")),
        tool_choice=read_tool_choice(body),
    )
    for tool in objects(body.get("tools")):
        conversation.tools[as_text(tool.get("name"))] = Tool(tool.get("parameters"), tool.get("strict") is True)
        conversation.more_tools |= tool.get("type") in ("namespace", "tool_search")

    turn = None
    for i, item in enumerate(conversation.items):
        at = conversation.item_paths[i]
        role, parts, regular = _read_item(conversation, item, at) if type(item) is dict else ("", [], False)
        if turn is None or role != turn.role:
            turn = Turn(role, i, [], [], [])
            conversation.turns.append(turn)
        for part in parts:
            turn.parts.append(part)
            if part.kind == "tool_use":
                turn.calls.append(part)
                conversation.calls.append(part)
            elif part.kind == "tool_result":
                turn.results.append(part)
                conversation.results.append(part)
        if not regular and i >= len(held):
            conversation.irregular.append((at, item))
    return conversation


def _read_item(conversation: Conversation, item: JsonObject, at: JsonPath) -> tuple[str, list[Part], bool]:
    """An item's role and parts, and whether it is of the plainest shape."""
    kind = item.get("type")
    if kind == "function_call" or kind == "custom_tool_call":
        value, id = item.get("arguments", item.get("input")), as_text(item.get("call_id"))
        regular = type(value) is str and 0 < len(id) <= 64 and "name" in item and item.keys() <= _PLAIN_CALL
        regular = regular and ("id" not in item or len(as_text(item["id"])) <= 64)
        return "assistant", [Part("tool_use", value, item, at, id=id, key=id, name=as_text(item.get("name")))], regular
    if kind == "function_call_output" or kind == "custom_tool_call_output":
        value, id = item.get("output"), as_text(item.get("call_id"))
        return (
            "tool",
            [Part("tool_result", value, item, at, id=id, key=id)],
            type(value) is str and 0 < len(id) <= 64 and len(item) == 3,
        )
    if kind == "reasoning":
        thought = Part("thinking", text_of(item.get("summary")), item, at, signature=as_text(item.get("id")))
        conversation.thoughts.append(thought)
        return "assistant", [thought], False
    if is_reference(item):
        served = conversation.context.memory.get(as_text(item["id"]))
        for original in served.output if served else ():
            if original.get("id") == item["id"] and not is_reference(original):
                return *_read_item(conversation, original, at)[:2], False
        conversation.partial = True
    elif kind is None or kind == "message":
        role, content = _ROLES.get(as_text(item.get("role")), ""), item.get("content")
        if type(content) is str:
            return role, [Part("text", content, item, at)], role != "" and len(item) == (2 if kind is None else 3)
        return role, [_part(one, (*at, "content", j)) for j, one in enumerate(objects(content))], False
    conversation.partial |= kind == "compaction"
    conversation.more_tools |= kind in ("additional_tools", "tool_search_output")
    from_the_client = as_text(kind).endswith(("_output", "_response")) or "role" in item
    return "tool" if from_the_client else "assistant", [Part("other", None, item, at)], False


def _part(part: JsonObject, at: JsonPath) -> Part:
    if "text" in part:
        return Part("text", part["text"], part, at)
    return Part("refusal", part["refusal"], part, at) if "refusal" in part else Part("other", None, part, at)


def detach(conversation: Conversation) -> JsonObject:
    """Item ids would point at what the other server does not hold, and so would reasoning that is not spelled out."""
    held = objects(conversation.context.stored_history.items) if conversation.context.stored_history else []
    spelled = [
        without(item, "id") if item.get("type") in ("message", "function_call", "reasoning") else item
        for item in held
        if item.get("type") != "reasoning" or item.get("encrypted_content")
    ]
    return {
        **without(conversation.body, "previous_response_id", "conversation"),
        "input": spelled + input_items(conversation.body),
    }


def normalize(item: Any) -> Any:
    if not isinstance(item, dict) or is_reference(item):
        return item
    plain = drop_noise(item, "id", "status")
    if plain.get("type") == "message":
        del plain["type"]
    if plain.get("content") == []:
        del plain["content"]
    for key in plain.keys() & {"content", "output"}:
        plain[key] = normalize_content(plain[key])
    if plain.get("type") == "function_call":
        plain["arguments"] = normalize_arguments(plain.get("arguments"))
    return plain

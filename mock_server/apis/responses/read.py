"""Read a Responses request, in one walk over its history."""

from typing import Any

from mock_server.apis.essence import arguments_essence, content_essence, trimmed
from mock_server.apis.openai.values import forces_a_tool
from mock_server.conversation import Context, Conversation, Held, Part, Turn, text_of
from mock_server.memory import Memory
from mock_server.wire import Object, Path, as_list, as_text, decode, objects, without

NAME = "openai-responses"

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_PLAIN_CALL = frozenset({"type", "id", "call_id", "name", "arguments", "status"})


def input_items(body: Object) -> list[Any]:
    given = body.get("input")
    return [{"role": "user", "content": given}] if given and isinstance(given, str) else as_list(given)


def conversation_id(body: Object) -> str:
    given = body.get("conversation")
    return as_text(given.get("id") if isinstance(given, dict) else given)


def is_reference(item: Object) -> bool:
    """Its type may be left out, if it has nothing but an id."""
    kind = item.get("type")
    return "id" in item and (kind == "item_reference" or (kind is None and item.keys() <= {"id", "type"}))


def recall(body: Object, memory: Memory) -> Held | None:
    served = memory.get(as_text(body.get("previous_response_id")))
    if served and served.api == NAME:
        earlier = served.held.items if served.held else []
        return Held([*earlier, *input_items(decode(served.request)), *served.output], upstream=served.upstream)
    return memory.conversations.get(conversation_id(body))


def read(body: Object, context: Context) -> Conversation:
    held = context.held.items if context.held else []
    c = Conversation(NAME, body, context, held + input_items(body), body.get("instructions"))
    c.partial = not context.held and bool(body.get("previous_response_id") or body.get("conversation"))
    c.kept_in = conversation_id(body)
    c.forced = forces_a_tool(body.get("tool_choice"))
    c.more_tools = bool(body.get("prompt"))
    for tool in objects(body.get("tools")):
        c.tools[as_text(tool.get("name"))] = tool.get("parameters")
        c.more_tools |= tool.get("type") in ("namespace", "tool_search")

    turn = None
    for i, item in enumerate(c.items):
        at: Path = ("input", i - len(held)) if i >= len(held) else ("history", i)
        role, parts, regular = _read_item(c, item, at) if type(item) is dict else ("", [], False)
        if turn is None or role != turn.role:
            turn = Turn(role, i, [], [], [])
            c.turns.append(turn)
        for part in parts:
            turn.parts.append(part)
            if part.kind == "tool_use":
                turn.calls.append(part)
                c.calls.append(part)
            elif part.kind == "tool_result":
                turn.results.append(part)
                c.results.append(part)
        if not regular and i >= len(held):
            c.irregular.append((at, item))
    return c


def _read_item(c: Conversation, item: Object, at: Path) -> tuple[str, list[Part], bool]:
    """An item's role and parts, and whether it is of the plainest shape."""
    kind = item.get("type")
    if kind == "function_call" or kind == "custom_tool_call":
        value, id = item.get("arguments", item.get("input")), as_text(item.get("call_id"))
        regular = type(value) is str and 0 < len(id) <= 64 and "name" in item and item.keys() <= _PLAIN_CALL
        regular = regular and ("id" not in item or len(as_text(item["id"])) <= 64)
        return "assistant", [Part("tool_use", value, item, at, id, as_text(item.get("name")))], regular
    if kind == "function_call_output" or kind == "custom_tool_call_output":
        value, id = item.get("output"), as_text(item.get("call_id"))
        return (
            "tool",
            [Part("tool_result", value, item, at, id)],
            type(value) is str and 0 < len(id) <= 64 and len(item) == 3,
        )
    if kind == "reasoning":
        thought = Part("thinking", text_of(item.get("summary")), item, at, as_text(item.get("id")))
        c.thoughts.append(thought)
        return "assistant", [thought], False
    if is_reference(item):
        served = c.context.memory.get(as_text(item["id"]))
        for original in served.output if served else ():
            if original.get("id") == item["id"] and not is_reference(original):
                return *_read_item(c, original, at)[:2], False
        c.partial = True
    elif kind is None or kind == "message":
        role, content = _ROLES.get(as_text(item.get("role")), ""), item.get("content")
        if type(content) is str:
            return role, [Part("text", content, item, at)], role != "" and len(item) == (2 if kind is None else 3)
        return role, [_part(one, (*at, "content", j)) for j, one in enumerate(objects(content))], False
    c.partial |= kind == "compaction"
    c.more_tools |= kind in ("additional_tools", "tool_search_output")
    from_the_client = as_text(kind).endswith(("_output", "_response")) or "role" in item
    return "tool" if from_the_client else "assistant", [Part("other", None, item, at)], False


def _part(part: Object, at: Path) -> Part:
    if "text" in part:
        return Part("text", part["text"], part, at)
    return Part("refusal", part["refusal"], part, at) if "refusal" in part else Part("other", None, part, at)


def detach(c: Conversation) -> Object:
    """Item ids would point at what the other server does not hold, and so would reasoning that is not spelled out."""
    held = objects(c.context.held.items) if c.context.held else []
    spelled = [
        without(item, "id") if item.get("type") in ("message", "function_call", "reasoning") else item
        for item in held
        if item.get("type") != "reasoning" or item.get("encrypted_content")
    ]
    return {**without(c.body, "previous_response_id", "conversation"), "input": spelled + input_items(c.body)}


def essence(item: Any) -> Any:
    if not isinstance(item, dict) or is_reference(item):
        return item
    plain = trimmed(item, "id", "status")
    if plain.get("type") == "message":
        del plain["type"]
    if plain.get("content") == []:
        del plain["content"]
    for key in plain.keys() & {"content", "output"}:
        plain[key] = content_essence(plain[key])
    if plain.get("type") == "function_call":
        plain["arguments"] = arguments_essence(plain.get("arguments"))
    return plain

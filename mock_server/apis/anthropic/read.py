"""Read a Messages request, in one walk over its history."""

from typing import Any

from mock_server.apis.essence import content_essence, trimmed
from mock_server.apis.pairing import unpaired
from mock_server.conversation import Context, Conversation, Held, Part, Turn
from mock_server.memory import Memory
from mock_server.wire import Object, Path, as_list, as_object, as_text, decode, objects

NAME = "anthropic-messages"

_INHERITED = ("system", "tools")


def _continued(body: Object) -> str:
    return as_text(as_object(body.get("thread")).get("previous_message_id"))


def recall(body: Object, memory: Memory) -> Held | None:
    served = memory.get(_continued(body)) if "thread" in body else None
    if served is None or served.api != NAME:
        return None
    earlier, request = served.held or Held([]), decode(served.request)
    settings = {**earlier.settings, **{key: request[key] for key in _INHERITED if key in request}}
    return Held([*earlier.items, *as_list(request.get("messages")), *served.output], settings, served.upstream)


def read(body: Object, context: Context) -> Conversation:
    items = as_list(body.get("messages"))
    if held := context.held:
        body, items = {**held.settings, **body}, held.items + items
    c = Conversation(NAME, body, context, items, body.get("system"), partial=not held and bool(_continued(body)))
    c.forced = as_object(body.get("tool_choice")).get("type") in ("any", "tool")
    c.more_tools = c.partial or bool(body.get("mcp_servers"))
    for tool in objects(body.get("tools")):
        c.tools[as_text(tool.get("name"))] = tool.get("input_schema")
        c.more_tools |= "name" not in tool

    turn = None
    for i, message in enumerate(items):
        if type(message) is not dict:
            c.irregular.append((("messages", i), message))
            continue
        role, content = message.get("role"), message.get("content")
        if turn is None or role != turn.role:
            turn = Turn(as_text(role), i, [], [], [])
            c.turns.append(turn)
        if len(message) != 2 or not content or (role != "user" and role != "assistant"):
            c.irregular.append((("messages", i), message))
        if type(content) is list:
            for j, block in enumerate(content):
                _read_block(c, turn, block, ("messages", i, "content", j))
        elif type(content) is not str:
            c.irregular.append((("messages", i), message))
        elif content:
            turn.parts.append(Part("text", content, message, ("messages", i, "content")))
    if c.calls or c.results:
        c.unpaired = unpaired([turn for turn in c.turns if turn.role != "system"])
    return c


def _read_block(c: Conversation, turn: Turn, block: Any, at: Path) -> None:
    if type(block) is not dict:
        c.irregular.append((at, block))
        return
    kind = block.get("type")
    if kind == "text":
        value = block.get("text")
        part = Part("text", value, block, at)
        regular = len(block) == 2 and type(value) is str and value != ""
    elif kind == "tool_use":
        value = block.get("input")
        part = Part("tool_use", value, block, at, as_text(block.get("id")), as_text(block.get("name")))
        size = 4 if block.get("caller") is None else 5
        regular = len(block) == size and type(value) is dict and bool(part.id and part.name) and turn.role != "user"
        turn.calls.append(part)
        c.calls.append(part)
    elif kind == "tool_result":
        value = block.get("content")
        part = Part("tool_result", value, block, at, as_text(block.get("tool_use_id")))
        regular = len(block) == 3 and type(value) is str and part.id != "" and turn.role == "user"
        turn.results.append(part)
        c.results.append(part)
    elif kind == "thinking" or kind == "redacted_thinking":
        signature = block.get("signature" if kind == "thinking" else "data")
        part, regular = Part("thinking", block.get("thinking"), block, at, as_text(signature)), False
        c.thoughts.append(part)
    else:
        part, regular = Part("other", None, block, at), False
        c.more_tools |= kind == "tool_addition"
    turn.parts.append(part)
    if not regular:
        c.irregular.append((at, block))


def detach(c: Conversation) -> Object:
    return {**c.body, "messages": c.items, "thread": {"type": "create"}}


def essence(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    content = content_essence(message.get("content"))
    for block in objects(content):
        if block.get("type") == "tool_result":
            block["content"] = content_essence(block.get("content", ""))
            if block.get("is_error") is False:
                del block["is_error"]
        elif block.get("caller") == {"type": "direct"}:  # the default, which frameworks leave out
            del block["caller"]
    return trimmed({**message, "content": content})

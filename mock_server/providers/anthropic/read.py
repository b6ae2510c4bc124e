"""Read a Messages request, in one walk over its history."""

from typing import Any

from looptape.mock_server.checks.pairing import unpaired
from looptape.mock_server.model.conversation import (
    Conversation,
    Part,
    RequestContext,
    StoredHistory,
    Tool,
    ToolChoice,
    Turn,
)
from looptape.mock_server.model.memory import Memory
from looptape.mock_server.providers.normalize import drop_noise, normalize_content
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, decode, objects

NAME = "anthropic-messages"

_INHERITED = ("system", "tools")


def _continued(body: JsonObject) -> str:
    return as_text(as_object(body.get("thread")).get("previous_message_id"))


def stored_history(body: JsonObject, memory: Memory) -> StoredHistory | None:
    served = memory.get(_continued(body)) if "thread" in body else None
    if served is None or served.api != NAME:
        return None
    earlier, request = served.stored_history or StoredHistory([]), decode(served.request)
    settings = {**earlier.settings, **{key: request[key] for key in _INHERITED if key in request}}
    return StoredHistory([*earlier.items, *as_list(request.get("messages")), *served.output], settings, served.upstream)


def read(body: JsonObject, context: RequestContext) -> Conversation:
    items = as_list(body.get("messages"))
    if held := context.stored_history:
        body, items = {**held.settings, **body}, held.items + items
    conversation = Conversation(
        NAME,
        body,
        context,
        items,
        item_paths=[("messages", i) for i in range(len(items))],
        system=body.get("system"),
        partial=not held and bool(_continued(body)),
        tool_definitions=body.get("tools"),
        tool_choice=_tool_choice(as_object(body.get("tool_choice"))),
    )
    conversation.more_tools = conversation.partial or bool(body.get("mcp_servers"))
    for tool in objects(body.get("tools")):
        conversation.tools[as_text(tool.get("name"))] = Tool(tool.get("input_schema"), tool.get("strict") is True)
        conversation.more_tools |= "name" not in tool

    turn = None
    for i, message in enumerate(items):
        if type(message) is not dict:
            conversation.irregular.append((("messages", i), message))
            continue
        role, content = message.get("role"), message.get("content")
        if turn is None or role != turn.role:
            turn = Turn(as_text(role), i, [], [], [])
            conversation.turns.append(turn)
        if len(message) != 2 or not content or (role != "user" and role != "assistant"):
            conversation.irregular.append((("messages", i), message))
        if type(content) is list:
            for j, block in enumerate(content):
                _read_block(conversation, turn, block, ("messages", i, "content", j))
        elif type(content) is not str:
            conversation.irregular.append((("messages", i), message))
        elif content:
            turn.parts.append(Part("text", content, message, ("messages", i, "content")))
    if conversation.calls or conversation.results:
        conversation.unpaired = unpaired([turn for turn in conversation.turns if turn.role != "system"])
    return conversation


def _tool_choice(choice: JsonObject) -> ToolChoice:
    return ToolChoice(
        forced=choice.get("type") in ("any", "tool"),
        forbidden=choice.get("type") == "none",
        name=as_text(choice.get("name")),
        parallel=not choice.get("disable_parallel_tool_use"),
    )


def _read_block(conversation: Conversation, turn: Turn, block: Any, at: JsonPath) -> None:
    if type(block) is not dict:
        conversation.irregular.append((at, block))
        return
    kind = block.get("type")
    if kind == "text":
        value = block.get("text")
        part = Part("text", value, block, at)
        regular = len(block) == 2 and type(value) is str and value != ""
    elif kind == "tool_use":
        value = block.get("input")
        id = as_text(block.get("id"))
        part = Part("tool_use", value, block, at, id=id, key=id, name=as_text(block.get("name")))
        size = 4 if block.get("caller") is None else 5
        regular = len(block) == size and type(value) is dict and bool(part.id and part.name) and turn.role != "user"
        turn.calls.append(part)
        conversation.calls.append(part)
    elif kind == "tool_result":
        value = block.get("content")
        id = as_text(block.get("tool_use_id"))
        part = Part("tool_result", value, block, at, id=id, key=id, error_flag=block.get("is_error") is True)
        part.provisional = block.get("status") == "running"
        regular = len(block) == 3 and type(value) is str and part.id != "" and turn.role == "user"
        turn.results.append(part)
        conversation.results.append(part)
    elif kind == "thinking" or kind == "redacted_thinking":
        signature = block.get("signature" if kind == "thinking" else "data")
        part, regular = Part("thinking", block.get("thinking"), block, at, signature=as_text(signature)), False
        conversation.thoughts.append(part)
    else:
        part, regular = Part("other", None, block, at), False
        conversation.more_tools |= kind == "tool_addition"
    turn.parts.append(part)
    if not regular:
        conversation.irregular.append((at, block))


def detach(conversation: Conversation) -> JsonObject:
    return {**conversation.body, "messages": conversation.items, "thread": {"type": "create"}}


def normalize_settings(settings: JsonObject) -> JsonObject:
    return {**settings, "system": normalize_content(settings["system"])} if "system" in settings else settings


def normalize(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    content = normalize_content(message.get("content"))
    for block in objects(content):
        if block.get("type") == "tool_result":
            block["content"] = normalize_content(block.get("content", ""))
            if block.get("is_error") is False:
                del block["is_error"]
        elif block.get("caller") == {"type": "direct"}:  # the default, which frameworks leave out
            del block["caller"]
    return drop_noise({**message, "content": content})

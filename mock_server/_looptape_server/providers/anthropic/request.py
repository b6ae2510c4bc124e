"""Read a Messages request, in one walk over its history."""

from typing import Any

from _looptape_server.checks.pairing import unpaired
from _looptape_server.model.blocks import Block, blocks_of, plain_block
from _looptape_server.model.conversation import Conversation, Part, RequestContext, StoredHistory, Turn, text_of
from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.model.memory import Memory
from _looptape_server.providers.anthropic import usage
from _looptape_server.providers.claude import facts
from _looptape_server.providers.normalize import drop_noise, normalize_content
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    objects,
)

NAME = "anthropic-messages"

_INHERITED = ("system", "tools")
_SERVER_TOOLS = ("web_search_", "web_fetch_", "code_execution_", "tool_search_tool_", "advisor_", "mcp_toolset")

_POINTER_AND_KEYS = (
    "double_click hold_key key left_click left_click_drag left_mouse_down left_mouse_up middle_click mouse_move "
    "right_click screenshot scroll triple_click type wait zoom"
).split()
_PAGES = (
    "close_tab file_upload find form_input get_page_text hover javascript_exec list_tabs navigate new_tab "
    "read_console read_network read_page scroll_to switch_tab"
).split()
_MEMBERS = {"computer": [*_POINTER_AND_KEYS, "cursor_position"], "browser": [*_POINTER_AND_KEYS, *_PAGES]}


def _previous_message_id(body: JsonObject) -> str:
    return as_text(as_object(body.get("thread")).get("previous_message_id"))


def stored_history(body: JsonObject, memory: Memory) -> StoredHistory | None:
    """Return the history of the thread that the request continues, if this server has it."""
    if "thread" not in body:
        return None
    served = memory.get(_previous_message_id(body))
    if served is None or served.api != NAME:
        return None
    earlier = served.stored_history or StoredHistory([])
    request = served.request
    items = [*earlier.items, *as_list(request.get("messages")), *served.output]
    settings = earlier.settings | {key: request[key] for key in _INHERITED if key in request}
    return StoredHistory(items, settings, served.upstream, served.call)


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request. Consecutive messages with the same role are one turn."""
    items = as_list(body.get("messages"))
    stored = context.stored_history
    if stored:
        body = stored.settings | body
        items = stored.items + items
    output_format = as_object(as_object(body.get("output_config")).get("format") or body.get("output_format"))
    conversation = Conversation(
        NAME,
        body,
        context,
        items,
        system=body.get("system"),
        partial=not stored and bool(_previous_message_id(body)),
        tool_definitions=body.get("tools"),
        max_output_tokens=as_count(body.get("max_tokens")),
        stop_sequences=as_list(body.get("stop_sequences")),
        output=OutputFormat(output_format["schema"]) if "schema" in output_format else None,
        output_definition=output_format,
        thinking=as_object(body.get("thinking")).get("type") == "enabled",
        estimator=usage.estimator(as_text(body.get("model"))),
        tool_choice=_tool_choice(as_object(body.get("tool_choice"))),
    )
    conversation.more_tools = conversation.partial or bool(body.get("mcp_servers"))
    for tool in objects(body.get("tools")):
        conversation.offer(Tool(tool.get("input_schema"), tool.get("strict") is True, as_text(tool.get("name"))))
        for member in members(tool):
            conversation.offer(member)
        conversation.more_tools |= "name" not in tool
    _read_messages(conversation)
    conversation.unpaired = unpaired([turn for turn in conversation.fresh.turns if turn.role != "system"])
    conversation.settle()
    return conversation


def _tool_choice(choice: JsonObject) -> ToolChoice:
    return ToolChoice(
        forced=choice.get("type") in ("any", "tool"),
        forbidden=choice.get("type") == "none",
        name=as_text(choice.get("name")),
        parallel=not choice.get("disable_parallel_tool_use"),
    )


def _read_messages(conversation: Conversation) -> None:
    """Fill in the turns. A message or a block that is no object is left out of them, for the rules to refuse."""
    turn = None
    start = conversation.take_over(lambda i: ("messages", i), "messages", "thread")
    for i, message in enumerate(conversation.items[start:], start):
        if type(message) is not dict:
            continue
        role = message.get("role")
        if turn is None or role != turn.role:
            turn = Turn(as_text(role), i, [], [], [])
            conversation.turns.append(turn)
        content = message.get("content")
        if type(content) is list:
            for j, block in enumerate(content):
                if type(block) is dict:
                    _add_block(conversation, turn, block, ("messages", i, "content", j))
        elif type(content) is str and content:
            turn.parts.append(Part("text", content, message, ("messages", i, "content")))


def _add_block(conversation: Conversation, turn: Turn, block: JsonObject, at: JsonPath) -> None:
    kind = block.get("type")
    if kind == "text":
        part = Part("text", block.get("text"), block, at)
    elif kind == "tool_use":
        part = Part("tool_use", block.get("input"), block, at)
        part.id = part.key = as_text(block.get("id"))
        part.name = as_text(block.get("name"))
        turn.calls.append(part)
        conversation.calls.append(part)
    elif kind == "tool_result":
        part = Part("tool_result", block.get("content"), block, at)
        part.id = part.key = as_text(block.get("tool_use_id"))
        part.error_flag = block.get("is_error") is True
        part.provisional = block.get("status") == "running"
        turn.results.append(part)
        conversation.results.append(part)
    elif kind in ("thinking", "redacted_thinking"):
        signature = block.get("signature" if kind == "thinking" else "data")
        part = Part("thinking", block.get("thinking"), block, at, signature=as_text(signature))
        conversation.thoughts.append(part)
    else:
        part = Part("other", None, block, at)
        if kind == "tool_addition":
            conversation.more_tools = True
            conversation.never_settle(turn.start)
    turn.parts.append(part)
    conversation.blocks.append(part)


def has_server_tools(body: JsonObject) -> bool:
    """True if the request offers a tool that the provider runs itself."""
    kinds = [as_text(tool.get("type")) for tool in objects(body.get("tools"))]
    return bool(body.get("mcp_servers")) or any(kind.startswith(_SERVER_TOOLS) for kind in kinds)


def shortens_history(body: JsonObject) -> bool:
    """True if the request has the server compact its history, or clear old tool results from it."""
    edits = objects(as_object(body.get("context_management")).get("edits"))
    return any(as_text(edit.get("type")).startswith(("compact_", "clear_tool_uses_")) for edit in edits)


def detach(conversation: Conversation) -> JsonObject:
    """Return the request with its stored history spelled out, for a server that does not have it."""
    return {**conversation.body, "messages": conversation.items, "thread": {"type": "create"}}


def normalize_settings(settings: JsonObject) -> JsonObject:
    if "system" not in settings:
        return settings
    return {**settings, "system": normalize_content(settings["system"])}


def normalize(message: Any) -> Any:
    """Return a message without the differences that mean nothing, so that it can be compared."""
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


def will_think(conversation: Conversation) -> bool:
    """Return whether a request turns thinking on, or leaves it on."""
    kind = as_object(conversation.body.get("thinking")).get("type")
    return kind in ("enabled", "adaptive") or (kind is None and facts(conversation.model).thinks_by_default is True)


def members(definition: JsonObject) -> list[Tool]:
    """Return the tools of a toolset. Any other entry of `tools` has none."""
    family = as_text(definition.get("type")).partition("_toolset_")[0]
    return [Tool(name=name, namespace=family) for name in _MEMBERS.get(family, ())]


def blocks(part: Part) -> list[Block]:
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    kind, name = as_text(raw.get("type")), as_text(raw.get("title"))
    if kind == "search_result":
        return Block("search result", name=name, text=text_of(raw.get("content")), source=as_text(raw.get("source")))
    if kind not in ("image", "document"):
        return plain_block(raw)
    source = as_object(raw.get("source"))
    media_type = as_text(source.get("media_type"))
    if source.get("type") in ("text", "content"):
        return Block(kind, media_type, name, text=text_of(source.get("data") or source.get("content")))
    link = as_text(source.get("url") or source.get("file_id"))
    return Block(kind, media_type, name, as_text(source.get("data")), source=link)

"""Read a Responses request, in one walk over its history."""

from functools import partial
from typing import Any

from _looptape_server.model.conversation import (
    Conversation,
    Part,
    RequestContext,
    StoredHistory,
    Turn,
    text_of,
)
from _looptape_server.model.memory import Memory
from _looptape_server.providers.normalize import drop_noise, normalize_arguments, normalize_content
from _looptape_server.providers.openai import usage
from _looptape_server.providers.openai.responses import tools
from _looptape_server.providers.openai.values import read_output_format, read_tool_choice
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    objects,
    without,
)

NAME = "openai-responses"

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}


def input_items(body: JsonObject) -> list[Any]:
    """Return the request's own items. A plain string is one user message."""
    given = body.get("input")
    if given and isinstance(given, str):
        return [{"role": "user", "content": given}]
    return as_list(given)


def stored_items(context: RequestContext) -> list[Any]:
    """Return the items of the stored history that the request continues."""
    return context.stored_history.items if context.stored_history else []


def conversation_id(body: JsonObject) -> str:
    given = body.get("conversation")
    return as_text(given.get("id") if isinstance(given, dict) else given)


def is_reference(item: JsonObject) -> bool:
    """True if the item only names another. Its type may be left out, if it has nothing but an id."""
    if "id" not in item:
        return False
    kind = item.get("type")
    return kind == "item_reference" or (kind is None and item.keys() <= {"id", "type"})


def stored_history(body: JsonObject, memory: Memory) -> StoredHistory | None:
    """Return the history of the response or conversation that the request continues, if this server has it."""
    served = memory.get(as_text(body.get("previous_response_id")))
    if served and served.api == NAME:
        earlier = served.stored_history.items if served.stored_history else []
        items = [*earlier, *input_items(served.request), *served.output]
        return StoredHistory(items, upstream=served.upstream, last_call=served.call)
    return memory.conversations.get(conversation_id(body))


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request. Consecutive items from the same side are one turn."""
    stored = stored_items(context)
    given = input_items(body)
    output_format = as_object(as_object(body.get("text")).get("format"))
    conversation = Conversation(
        NAME,
        body,
        context,
        stored + given,
        system=body.get("instructions"),
        system_path=("instructions",),
        partial=not context.stored_history and bool(body.get("previous_response_id") or body.get("conversation")),
        stored=body.get("store") is not False,
        conversation_id=conversation_id(body),
        tool_definitions=body.get("tools"),
        more_tools=bool(body.get("prompt")),
        max_output_tokens=as_count(body.get("max_output_tokens")),
        output=read_output_format(output_format),
        output_definition=output_format.get("schema"),
        estimator=usage.estimator(NAME, as_text(body.get("model"))),
        tool_choice=read_tool_choice(body),
    )
    tools.offer_tools(conversation, body.get("tools"))
    start = conversation.take_over(partial(_path_of, len(stored)), "input", "previous_response_id")
    for index, item in enumerate(conversation.items[start:], start):
        if type(item) is dict:
            _add_item(conversation, item, index)
        else:
            _turn_for(conversation, "", index)
    if stored:  # The request's own items will have other paths, once they are stored too.
        conversation.never_settle(len(stored))
    conversation.settle()
    return conversation


def _path_of(stored_count: int, index: int) -> JsonPath:
    return ("history", index) if index < stored_count else ("input", index - stored_count)


def _turn_for(conversation: Conversation, role: str, index: int) -> Turn:
    """Return the turn that the item at `index` joins: the last if it has this role, or else a new one."""
    turns = conversation.turns
    if turns and turns[-1].role == role:
        return turns[-1]
    turn = Turn(role, index, [], [], [])
    turns.append(turn)
    return turn


def _add_item(conversation: Conversation, item: JsonObject, index: int) -> None:
    """Add an item's parts to the conversation. A reference is read as the served item that it names."""
    at = conversation.item_paths[index]
    kind = item.get("type")
    if kind in ("additional_tools", "tool_search_output"):
        tools.offer_tools(conversation, item.get("tools"))
        conversation.never_settle(index)
    if type(kind) is str and kind in tools.CALLS and not tools.is_hosted(item):
        call = tools.read_call(item)
        call.at = at
        turn = _turn_for(conversation, "assistant", index)
        turn.parts.append(call)
        turn.calls.append(call)
        conversation.calls.append(call)
    elif type(kind) is str and kind in tools.OUTPUTS and not _is_hosted_output(conversation, item):
        result = tools.read_output(item)
        result.at = at
        turn = _turn_for(conversation, "tool", index)
        turn.parts.append(result)
        turn.results.append(result)
        conversation.results.append(result)
    elif kind == "reasoning":
        thought = Part("thinking", text_of(item.get("summary")), item, at, signature=as_text(item.get("id")))
        _turn_for(conversation, "assistant", index).parts.append(thought)
        conversation.thoughts.append(thought)
    elif is_reference(item):
        conversation.never_settle(index)
        if original := _served_item(conversation.context.memory, item["id"]):
            _add_item(conversation, original, index)
        else:
            conversation.partial = True
            _add_other(conversation, item, index)
    elif kind in (None, "message"):
        role = _ROLES.get(as_text(item.get("role")), "")
        _turn_for(conversation, role, index).parts.extend(_message_parts(item, at))
    else:
        _add_other(conversation, item, index)


def _is_hosted_output(conversation: Conversation, item: JsonObject) -> bool:
    """True if the provider made this output itself. A hosted shell's is known by the call shortly before it."""
    if item["type"] != "shell_call_output":
        return tools.is_hosted(item)
    recent = (part for turn in conversation.turns[-2:] for part in turn.parts)
    return any(part.kind == "other" and part.raw.get("call_id") == item.get("call_id") for part in recent)


def _served_item(memory: Memory, id: Any) -> JsonObject | None:
    """Return the item that this server served with the id."""
    served = memory.get(as_text(id))
    if served is None:
        return None
    return next((item for item in served.output if item.get("id") == id and not is_reference(item)), None)


def _add_other(conversation: Conversation, item: JsonObject, index: int) -> None:
    """Add an item that has no neutral meaning, such as a built-in tool's call or its output."""
    kind = as_text(item.get("type"))
    if kind == "compaction":
        conversation.partial = True
        conversation.never_settle(index)
    from_client = kind.endswith(("_output", "_response")) or "role" in item
    turn = _turn_for(conversation, "tool" if from_client else "assistant", index)
    turn.parts.append(Part("other", None, item, conversation.item_paths[index]))


def _message_parts(message: JsonObject, at: JsonPath) -> list[Part]:
    content = message.get("content")
    if type(content) is str:
        return [Part("text", content, message, at)]
    return [_content_part(part, (*at, "content", j)) for j, part in enumerate(objects(content))]


def _content_part(part: JsonObject, at: JsonPath) -> Part:
    if "text" in part:
        return Part("text", part["text"], part, at)
    if "refusal" in part:
        return Part("refusal", part["refusal"], part, at)
    return Part("other", None, part, at)


def shortens_history(body: JsonObject) -> bool:
    """True if the request has the server truncate its history, or compact it."""
    compacts = any(entry.get("type") == "compaction" for entry in objects(body.get("context_management")))
    return compacts or body.get("truncation") == "auto"


def detach(conversation: Conversation) -> JsonObject:
    """Return the request with its stored history spelled out, for a server that does not have it.

    Item ids would name what that server lacks, and so would reasoning without its content. Both are dropped.
    """
    history = []
    for item in objects(stored_items(conversation.context)):
        kind = item.get("type")
        if kind == "reasoning" and not item.get("encrypted_content"):
            continue
        history.append(
            without(item, "id") if kind in ("message", "function_call", "custom_tool_call", "reasoning") else item
        )
    settings = without(conversation.body, "previous_response_id", "conversation")
    return {**settings, "input": history + input_items(conversation.body)}


def normalize(item: Any) -> Any:
    """Return an item without the differences that mean nothing, so that it can be compared."""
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

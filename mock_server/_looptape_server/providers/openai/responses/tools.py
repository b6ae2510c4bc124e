"""The kinds of tool that a client runs: how a request offers each, and the items that call and answer it."""

from typing import Any

from msgspec import Struct

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.demands import Tool
from _looptape_server.model.ids import Ids
from _looptape_server.providers.openai.values import arguments, named_tool
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, objects


class CallKind(Struct, frozen=True):
    """What differs between the types of item that call a tool."""

    id_prefix: str
    input_key: str
    built_in: str = ""
    """The name that a cassette gives the tool, if its calls carry none."""


CALLS = {
    "function_call": CallKind("fc_", "arguments"),
    "custom_tool_call": CallKind("ctc_", "input"),
    "shell_call": CallKind("sh_", "action", "shell"),
    "local_shell_call": CallKind("lsh_", "action", "local_shell"),
    "apply_patch_call": CallKind("apc_", "operation", "apply_patch"),
    "computer_call": CallKind("cu_", "action", "computer"),
    "tool_search_call": CallKind("tsc_", "arguments", "tool_search"),
}
OUTPUTS = frozenset({"tool_search_output", *(f"{call}_output" for call in CALLS if call != "tool_search_call")})

_CALL_BY_TOOL = {
    "function": "function_call",
    "custom": "custom_tool_call",
    "shell": "shell_call",
    "local_shell": "local_shell_call",
    "apply_patch": "apply_patch_call",
    "computer": "computer_call",
    "computer_use_preview": "computer_call",
    "tool_search": "tool_search_call",
}


def is_hosted(holder: JsonObject) -> bool:
    """True for a shell or a tool search that the provider runs itself, given as a tool or as an item."""
    if as_text(holder.get("type")).startswith("tool_search"):
        return holder.get("execution") != "client"
    return "environment" in holder and as_object(holder["environment"]).get("type") not in (None, "local")


def offer_tools(conversation: Conversation, definitions: Any) -> None:
    """Add the tools of a request, or those that an item of its history brings."""
    for definition in objects(definitions):
        kind = as_text(definition.get("type"))
        conversation.more_tools |= kind == "tool_search"
        if kind == "namespace":
            for member in objects(definition.get("tools")):
                conversation.offer(named_tool(member, as_text(member.get("type")), as_text(definition.get("name"))))
        elif kind in _CALL_BY_TOOL and (name := CALLS[_CALL_BY_TOOL[kind]].built_in) and not is_hosted(definition):
            conversation.offer(Tool(definition.get("parameters"), name=name, kind=kind, takes="action"))
        else:
            conversation.offer(named_tool(definition, kind))


def input_key(call: JsonObject) -> str:
    """Return the key under which a call holds its input."""
    if call["type"] == "computer_call" and not call.get("action") and isinstance(call.get("actions"), list):
        return "actions"
    return CALLS[call["type"]].input_key


def read_call(item: JsonObject) -> Part:
    key = input_key(item)
    id = as_text(item.get("call_id"))
    return Part(
        "tool_use",
        {key: item[key]} if key == "actions" else item.get(key),
        item,
        id=id,
        key=id,
        name=CALLS[item["type"]].built_in or as_text(item.get("name")),
        free_text=item["type"] == "custom_tool_call",
    )


def read_output(item: JsonObject) -> Part:
    result = Part("tool_result", item.get("output"), item, id=as_text(item.get("call_id")))
    match item["type"]:
        case "local_shell_call_output":  # The SDK's types put the call's id in `id`.
            result.id = result.id or as_text(item.get("id"))
        case "shell_call_output":
            outcomes = [as_object(command.get("outcome")) for command in objects(result.value)]
            result.error_flag = any(one.get("type") == "timeout" or one.get("exit_code") for one in outcomes)
        case "apply_patch_call_output":
            result.error_flag = item.get("status") == "failed"
        case "tool_search_output":
            result.value = as_list(item.get("tools"))
    result.key = result.id
    return result


def write_call(call: Part, tool: Tool, ids: Ids) -> JsonObject:
    """Return the item that calls a tool of this kind."""
    kind = _CALL_BY_TOOL.get(tool.kind, "function_call")
    item = {"id": ids.hex(CALLS[kind].id_prefix, 50), "type": kind, "status": "completed"}
    call_id = call.id or ids.letters("call_", 24)
    if tool.takes == "action":
        return {**item, **_action(tool.kind, call.object_input), "call_id": call_id}
    item.update({CALLS[kind].input_key: arguments(call), "call_id": call_id, "name": tool.name})
    if tool.namespace:
        item["namespace"] = tool.namespace
    return item


def _action(tool_kind: str, given: JsonObject) -> JsonObject:
    """Return the keys that hold a built-in tool's input, with what the provider always adds to it."""
    match tool_kind:
        case "shell":
            return {"action": {"max_output_length": None, "timeout_ms": None, **given}, "environment": None}
        case "local_shell":
            return {"action": {"type": "exec", "env": {}, **given}}
        case "apply_patch":
            return {"operation": given}
        case "tool_search":
            return {"arguments": given, "execution": "client"}
        case "computer":
            return {"actions": given.get("actions", [given]), "pending_safety_checks": []}
    return {"action": given, "pending_safety_checks": []}

"""Build a Responses response from a reply."""

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.providers.openai.responses.read import conversation_id
from looptape.mock_server.providers.openai.responses.tools import write_call
from looptape.mock_server.providers.openai.values import CUT_SHORT
from looptape.mock_server.wire.json_values import JsonObject, as_object, objects

# What a response repeats of its request, with the value that it has if the request is silent.
ECHOED: JsonObject = {
    "background": False,
    "instructions": None,
    "max_output_tokens": None,
    "max_tool_calls": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "prompt_cache_key": None,
    "reasoning": {"effort": None, "summary": None},
    "safety_identifier": None,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}, "verbosity": "medium"},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    request = context.conversation.body
    reason = _incomplete_reason(reply)
    response = {
        "id": context.ids.hex("resp_", 50),
        "object": "response",
        "created_at": context.now,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "model": context.conversation.model,
        "output": [_item(part, context) for part in reply.parts],
        "previous_response_id": request.get("previous_response_id"),
        "service_tier": "default",
        "usage": usage(context.usage),
        **ECHOED,
    }
    response.update((key, request[key]) for key in request if key in ECHOED and request[key] is not None)
    if "tools" in request:
        response["tools"] = [_tool(tool) for tool in objects(request["tools"])]
    if "text" in request:
        response["text"] = {**ECHOED["text"], **as_object(request["text"])}
    if "conversation" in request and conversation_id(request):
        response["conversation"] = {"id": conversation_id(request)}
    if reason and response["output"] and "status" in response["output"][-1]:
        response["output"][-1] = {**response["output"][-1], "status": "incomplete"}
    return response


def _incomplete_reason(reply: Reply) -> str | None:
    if reply.ending in CUT_SHORT:
        return "max_output_tokens"
    if reply.ending == "refusal" and all(part.kind != "refusal" for part in reply.parts):
        return "content_filter"
    return None


def _tool(tool: JsonObject) -> JsonObject:
    """Return a tool as the response repeats it: a function gets its defaults."""
    if tool.get("type") != "function":
        return tool
    return {"description": None, "parameters": None, "strict": False, **tool}


def _item(part: Part, context: RenderContext) -> JsonObject:
    ids = context.ids
    match part.kind:
        case "text":
            return _message({"type": "output_text", "annotations": [], "logprobs": [], "text": part.value}, ids)
        case "refusal":
            return _message({"type": "refusal", "refusal": part.value}, ids)
        case "thinking":
            return {
                "id": ids.hex("rs_", 50),
                "type": "reasoning",
                "encrypted_content": ids.letters("gAAAAAB", 177),
                "summary": [{"type": "summary_text", "text": part.value}] if part.value else [],
            }
        case "tool_use":
            return write_call(part, context.conversation.tool_for(part), ids)
    return part.raw


def _message(content: JsonObject, ids: Ids) -> JsonObject:
    return {
        "id": ids.hex("msg_", 50),
        "type": "message",
        "status": "completed",
        "content": [content],
        "role": "assistant",
    }


def usage(counts: Usage) -> JsonObject:
    return {
        "input_tokens": counts.total_input_tokens,
        "input_tokens_details": {
            "cached_tokens": counts.cache_read_input_tokens,
            "cache_write_tokens": counts.cache_creation_input_tokens,
        },
        "output_tokens": counts.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
    }

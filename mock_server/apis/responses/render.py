"""Build a Responses response from a reply."""

from mock_server.apis.api import Occasion
from mock_server.apis.openai.values import CUT_SHORT, arguments
from mock_server.apis.responses.read import conversation_id
from mock_server.conversation import Part
from mock_server.ids import Ids
from mock_server.reply import Reply, Usage
from mock_server.wire import Object, as_object, objects

# What a response repeats of its request, with the value that it has if the request is silent.
ECHOED: Object = {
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


def render(reply: Reply, occasion: Occasion) -> Object:
    request, ending = occasion.conversation.body, reply.ending
    filtered = ending == "refusal" and all(part.kind != "refusal" for part in reply.parts)
    reason = "max_output_tokens" if ending in CUT_SHORT else "content_filter" if filtered else None
    response = {
        "id": occasion.ids.hex("resp_", 50),
        "object": "response",
        "created_at": occasion.now,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "model": occasion.conversation.model,
        "output": [_item(part, occasion.ids) for part in reply.parts],
        "previous_response_id": request.get("previous_response_id"),
        "service_tier": "default",
        "usage": usage(occasion.usage),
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


def _tool(tool: Object) -> Object:
    return (
        {"description": None, "parameters": None, "strict": False, **tool} if tool.get("type") == "function" else tool
    )


def _item(part: Part, ids: Ids) -> Object:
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
            return {
                "id": ids.hex("fc_", 50),
                "type": "function_call",
                "status": "completed",
                "arguments": arguments(part),
                "call_id": part.id or ids.letters("call_", 24),
                "name": part.name,
            }
    return part.raw


def _message(content: Object, ids: Ids) -> Object:
    return {
        "id": ids.hex("msg_", 50),
        "type": "message",
        "status": "completed",
        "content": [content],
        "role": "assistant",
    }


def usage(counts: Usage) -> Object:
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

"""Values that both OpenAI APIs write alike."""

from typing import Any

from looptape.mock_server.model import tokens
from looptape.mock_server.model.conversation import Part, Tool, ToolChoice
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.endpoints import PAGE_SIZE, EndpointError, EndpointRequest, page_after, whole_page
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_object, as_text, dumps


def arguments(call: Part) -> str:
    """Return a call's input as JSON text."""
    return call.value if isinstance(call.value, str) else dumps(call.value)


def named_tool(definition: JsonObject, kind: str, namespace: str = "") -> Tool:
    """Read a function or a custom tool."""
    return Tool(
        schema=definition.get("parameters"),
        strict=definition.get("strict") is True,
        name=as_text(definition.get("name")),
        namespace=namespace,
        kind=kind,
        takes="text" if kind == "custom" else "arguments",
    )


def service_tier(request: JsonObject) -> str:
    """Return the tier that serves a request: the one that it asks for, unless it leaves the choice to OpenAI."""
    asked = as_text(request.get("service_tier"))
    return "default" if asked in ("", "auto") else asked


def reasoning_tokens(reply: Reply, context: RenderContext) -> int:
    """Estimate how many of a reply's output tokens its thinking took."""
    thoughts = [part for part in reply.parts if part.kind == "thinking"]
    if not thoughts:
        return 0
    return min(tokens.output_tokens(thoughts, context.conversation.estimator), context.usage.output_tokens)


def read_usage(usage: Any, input_key: str, output_key: str) -> Usage:
    """Read a response's usage. OpenAI counts cached tokens within the input; `Usage` counts them apart."""
    counts = as_object(usage)
    details = as_object(counts.get(f"{input_key}_details"))
    read = as_count(details.get("cached_tokens"))
    written = as_count(details.get("cache_write_tokens"))
    fresh = max(0, as_count(counts.get(input_key)) - read - written)
    return Usage(fresh, as_count(counts.get(output_key)), read, written)


def list_page(data: list[JsonObject]) -> JsonObject:
    return {"object": "list", **whole_page(data)}


def requested_page(request: EndpointRequest, newest_first: list[JsonObject], size: int = PAGE_SIZE) -> JsonObject:
    """Return the page that the query's `order`, `after` and `limit` select."""
    items = newest_first[::-1] if request.query.get("order") == "asc" else newest_first
    limit = request.query_number("limit", size, least=1)
    return {"object": "list", **page_after(items, request.query.get("after"), limit)}


def missing_parameter(key: str) -> EndpointError:
    return EndpointError(400, f"Missing required parameter: '{key}'.", key)


def read_tool_choice(body: JsonObject) -> ToolChoice:
    choice = body.get("tool_choice")
    named = as_object(choice)
    function = as_object(named.get("function") or named.get("custom") or named)  # Chat has it one level down.
    return ToolChoice(
        forced=_forces_a_tool(choice),
        forbidden=choice in ("none", {"type": "none"}),
        name=as_text(function.get("name")),
        parallel=body.get("parallel_tool_calls") is not False,
    )


def _forces_a_tool(choice: Any) -> bool:
    if not isinstance(choice, dict):
        return bool(choice == "required")
    if choice.get("type") == "allowed_tools":
        return as_object(choice.get("allowed_tools", choice)).get("mode") == "required"
    return choice.get("type") in ("function", "custom")

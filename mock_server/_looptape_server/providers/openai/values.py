"""Values that both OpenAI APIs write alike."""

from typing import Any

from _looptape_server.model.blocks import Block, blocks_of, plain_block
from _looptape_server.model.conversation import Part
from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.model.reply import Reply, Usage
from _looptape_server.providers.endpoints import PAGE_SIZE, EndpointError, EndpointRequest, page_after, whole_page
from _looptape_server.providers.interface import RenderContext
from _looptape_server.usage import tokens
from _looptape_server.wire.events import slice_words
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, dumps, objects

_MAX_CANDIDATES = 20
_UNLIKELY = -9999.0  # OpenAI's own value for a token that is very unlikely.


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
    return {"": "default", "auto": "default", "fast": "priority"}.get(asked, asked)


def reasoning_tokens(reply: Reply, context: RenderContext) -> int:
    """Estimate how many of a reply's output tokens its thinking took."""
    thoughts = [part for part in reply.parts if part.kind == "thinking"]
    if not thoughts:
        return 0
    return min(tokens.output_tokens(thoughts, context.conversation.estimator), context.usage.output_tokens)


def usage_of(usage: Any, input_key: str, output_key: str) -> Usage:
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
    return ToolChoice(
        forced=_forces_a_tool(choice),
        forbidden=choice in ("none", {"type": "none"}),
        name=_name_in(named),
        among=tuple(map(_name_in, objects(as_object(named.get("allowed_tools", named)).get("tools")))),
        parallel=body.get("parallel_tool_calls") is not False,
    )


def _name_in(choice: JsonObject) -> str:
    tool = as_object(choice.get("function") or choice.get("custom") or choice)  # Chat has it one level down.
    return as_text(tool.get("name"))


def read_output_format(given: JsonObject) -> OutputFormat | None:
    if given.get("type") == "json_object":
        return OutputFormat({"type": "object"})
    if given.get("type") != "json_schema":
        return None
    named = as_object(given.get("json_schema", given))  # Chat has it one level down.
    return OutputFormat(named.get("schema", {}), as_text(named.get("name")), named.get("strict") is True)


def _forces_a_tool(choice: Any) -> bool:
    if not isinstance(choice, dict):
        return bool(choice == "required")
    if choice.get("type") == "allowed_tools":
        return as_object(choice.get("allowed_tools", choice)).get("mode") == "required"
    return choice.get("type") in ("function", "custom")


def blocks(part: Part) -> list[Block]:
    if as_object(part.value).get("type") == "computer_screenshot":
        return [_describe(part.value)]
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    match raw.get("type"):
        case "image_url" | "input_image" | "computer_screenshot":
            image = as_object(raw.get("image_url")) or raw
            return _at_url("image", as_text(image.get("url") or image.get("image_url") or image.get("file_id")))
        case "file" | "input_file":
            file = as_object(raw.get("file")) or raw
            name, data = as_text(file.get("filename")), as_text(file.get("file_data"))
            if data and not data.startswith("data:"):
                return Block("document", name=name, data=data)
            return _at_url("document", data or as_text(file.get("file_url") or file.get("file_id")), name)
        case "input_audio":
            audio = as_object(raw.get("input_audio"))
            return Block("audio", as_text(audio.get("format")), data=as_text(audio.get("data")))
        case "image_generation_call":
            return Block("image", data=as_text(raw.get("result")))
    return plain_block(raw)


def _at_url(kind: str, url: str, name: str = "") -> Block:
    """Describe content that a URL or an id names, or that a data URL holds."""
    head, comma, data = url.partition(";base64,")
    if comma and head.startswith("data:"):
        return Block(kind, head.removeprefix("data:"), name, data)
    return Block(kind, name=name, source=url)


def logprobs_for(text: str, request: JsonObject) -> list[JsonObject]:
    """Return an entry for each token, with as many candidates as the request asks for."""
    wanted = min(max(as_count(request.get("top_logprobs")), 0), _MAX_CANDIDATES)
    others = [_entry(f"<other {n}>", _UNLIKELY) for n in range(1, wanted)]
    entries = [_entry(str(token), 0.0) for token in slice_words(text).values]
    return [{**entry, "top_logprobs": [entry, *others][:wanted]} for entry in entries]


def spelling(logprobs: Any, text: str) -> list[JsonObject]:
    """Return the entries if their tokens spell the text, so that a stream can send each with its token."""
    entries = objects(logprobs)
    return entries if "".join(as_text(entry.get("token")) for entry in entries) == text else []


def _entry(token: str, logprob: float) -> JsonObject:
    return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="replace"))}

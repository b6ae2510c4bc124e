"""Gather the parts of Chat Completions into an `Api`."""

from _looptape_server.model.reply import ApiError
from _looptape_server.providers.interface import Api, Capabilities
from _looptape_server.providers.openai import bill, errors
from _looptape_server.providers.openai.chat import forms, request, response, stream
from _looptape_server.providers.openai.chat.rules import RULES
from _looptape_server.providers.openai.provider import PROVIDER
from _looptape_server.providers.openai.usage import CACHING
from _looptape_server.providers.openai.values import blocks
from _looptape_server.wire.json_values import JsonObject
from _looptape_server.wire.sse import ServerSentEvents


def _too_long(tokens: int, window: int) -> ApiError:
    message = (
        f"This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens. "
        "Please reduce the length of the messages."
    )
    return ApiError(400, message, "invalid_request_error", "context_length_exceeded", "messages")


def _closing_events(request: JsonObject) -> int:
    """Count the finish reason and `[DONE]`, and the usage between them if the request asks for it."""
    return 3 if stream.wants_usage(request) else 2


CHAT = Api(
    name=request.NAME,
    title="Chat Completions",
    provider=PROVIDER,
    capabilities=Capabilities(
        closing_events=_closing_events,
        tool_stop_reason=True,
        stream_forms=forms.FORMS,
        oddities=lambda conversation: ("reused-ids", "no-usage", "calls-without-tool-stop"),
        failed=lambda response: errors.SERVER_ERROR,
        no_credit=errors.NO_CREDIT,
    ),
    path="/v1/chat/completions",
    history_key="messages",
    read=request.read,
    blocks=blocks,
    rules=RULES,
    too_long=_too_long,
    caching=CACHING,
    normalize=request.normalize,
    transport_keys=("stream", "stream_options"),
    unseen_fields=("metadata", "prompt_cache_key", "safety_identifier", "user"),
    render=response.render,
    stream=stream.stream,
    wants_usage=stream.wants_usage,
    refit=stream.refit,
    codec=ServerSentEvents(named=False),
    write_usage=response.write_usage,
    complete_error=lambda error, model: errors.complete(error, model, _too_long(128_251, 128_000)),
    error_event=errors.SERVER_ERROR,
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.read_usage,
    itemize=bill.itemize_chat,
)

"""Gather the parts of Chat Completions into an `Api`."""

from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.providers.interface import Api, Capabilities
from looptape.mock_server.providers.openai import errors
from looptape.mock_server.providers.openai.blocks import blocks
from looptape.mock_server.providers.openai.cache import CACHING
from looptape.mock_server.providers.openai.chat import fold, forms, read, render, response, stream
from looptape.mock_server.providers.openai.chat.rules import RULES
from looptape.mock_server.providers.openai.provider import PROVIDER
from looptape.mock_server.wire.json_values import JsonObject
from looptape.mock_server.wire.sse import ServerSentEvents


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
    name=read.NAME,
    title="Chat Completions",
    provider=PROVIDER,
    capabilities=Capabilities(
        closing_events=_closing_events,
        tool_stop_reason=True,
        stream_forms=forms.FORMS,
        oddities=lambda conversation: ("reused-ids", "no-usage"),
        failed=lambda response: errors.SERVER_ERROR,
        no_credit=errors.NO_CREDIT,
    ),
    path="/v1/chat/completions",
    history_key="messages",
    read=read.read,
    blocks=blocks,
    rules=RULES,
    too_long=_too_long,
    caching=CACHING,
    normalize=read.normalize,
    transport_keys=("stream", "stream_options"),
    unseen_fields=("metadata", "prompt_cache_key", "safety_identifier", "user"),
    render=render.render,
    stream=stream.stream,
    wants_usage=stream.wants_usage,
    refit=stream.refit,
    codec=ServerSentEvents(named=False),
    write_usage=render.usage,
    complete_error=lambda error, model: errors.complete(error, model, _too_long(128_251, 128_000)),
    error_event=errors.SERVER_ERROR,
    fold=fold.fold,
    ends_stream=fold.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.usage,
)

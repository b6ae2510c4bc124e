"""Gather the parts of Responses into an `Api`."""

from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.providers.interface import Api, Capabilities
from _looptape_server.providers.openai import bill, errors
from _looptape_server.providers.openai.models import facts
from _looptape_server.providers.openai.provider import PROVIDER
from _looptape_server.providers.openai.responses import request, response, stream
from _looptape_server.providers.openai.responses.rules import RULES
from _looptape_server.providers.openai.responses.websocket import SOCKET, TOO_OLD
from _looptape_server.providers.openai.usage import CACHING
from _looptape_server.providers.openai.values import blocks
from _looptape_server.wire.json_values import as_object, as_text
from _looptape_server.wire.messages import MESSAGES

_TOO_LONG = ApiError(
    400,
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
    "invalid_request_error",
    "context_length_exceeded",
    "input",
)
_NO_MODEL = ApiError(
    400, "The requested model '{model}' does not exist.", "invalid_request_error", "model_not_found", "model"
)


def _too_long(tokens: int, window: int) -> ApiError:
    """OpenAI's own message gives no numbers, so they follow it."""
    return replace(_TOO_LONG, message=f"{_TOO_LONG.message} ({tokens} tokens > {window} maximum)")


def _will_think(conversation: Conversation) -> bool:
    effort = as_text(as_object(conversation.body.get("reasoning")).get("effort"))
    return facts(conversation.model).reasons(effort)


RESPONSES = Api(
    name=request.NAME,
    title="Responses",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        closing_events=lambda request: 3,
        will_think=_will_think,
        stream_forms=stream.FORMS,
        commentary=response.commentary,
        failed=response.failed,
        no_credit=errors.NO_CREDIT,
    ),
    path="/v1/responses",
    socket=SOCKET,
    history_key="input",
    read=request.read,
    blocks=blocks,
    rules=RULES,
    too_long=_too_long,
    shortens_history=request.shortens_history,
    caching=CACHING,
    normalize=request.normalize,
    transport_keys=("stream", "stream_options"),
    unseen_fields=("client_metadata", "metadata", "prompt_cache_key", "safety_identifier", "user"),
    continuation_keys=("previous_response_id",),
    stored_history=request.stored_history,
    detach=request.detach,
    response_ids=response.ids,
    background=response.BACKGROUND,
    render=response.render,
    stream=stream.stream,
    other_codec=lambda request: MESSAGES if request.socket else None,
    write_usage=response.write_usage,
    complete_error=lambda error, model: errors.complete(error, model, _TOO_LONG, _NO_MODEL, TOO_OLD),
    error_event={"type": "error", **errors.SERVER_ERROR},
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.read_usage,
    itemize=bill.itemize_responses,
    echoed=tuple(response.ECHOED),
)

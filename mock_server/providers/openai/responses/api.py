"""Gather the parts of Responses into an `Api`."""

from msgspec.structs import replace

from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.providers.interface import Api, Capabilities
from looptape.mock_server.providers.openai import errors
from looptape.mock_server.providers.openai.blocks import blocks
from looptape.mock_server.providers.openai.cache import CACHING
from looptape.mock_server.providers.openai.models import facts
from looptape.mock_server.providers.openai.provider import PROVIDER
from looptape.mock_server.providers.openai.responses import read, render, response, stream
from looptape.mock_server.providers.openai.responses.background import BACKGROUND
from looptape.mock_server.providers.openai.responses.rules import RULES
from looptape.mock_server.wire.json_values import as_object, as_text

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
    name=read.NAME,
    title="Responses",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        closing_events=lambda request: 3,
        will_think=_will_think,
        stream_forms=stream.FORMS,
        commentary=render.commentary,
        failed=render.failed,
        no_credit=errors.NO_CREDIT,
    ),
    path="/v1/responses",
    history_key="input",
    read=read.read,
    blocks=blocks,
    rules=RULES,
    too_long=_too_long,
    shortens_history=read.shortens_history,
    caching=CACHING,
    normalize=read.normalize,
    transport_keys=("stream", "stream_options"),
    unseen_fields=("client_metadata", "metadata", "prompt_cache_key", "safety_identifier", "user"),
    continuation_keys=("previous_response_id",),
    stored_history=read.stored_history,
    detach=read.detach,
    response_ids=response.ids,
    background=BACKGROUND,
    render=render.render,
    stream=stream.stream,
    write_usage=render.usage,
    complete_error=lambda error, model: errors.complete(error, model, _TOO_LONG, _NO_MODEL),
    error_event={"type": "error", **errors.SERVER_ERROR},
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.usage,
    echoed=tuple(render.ECHOED),
)

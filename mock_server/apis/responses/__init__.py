"""OpenAI's Responses API."""

from mock_server.apis.api import Api
from mock_server.apis.openai import errors
from mock_server.apis.responses import read, render, response, stream
from mock_server.apis.responses.rules import RULES
from mock_server.reply import ApiError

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

API = Api(
    name=read.NAME,
    provider=errors.PROVIDER,
    path="/v1/responses",
    history_key="input",
    rules=RULES,
    recall=read.recall,
    read=read.read,
    detach=read.detach,
    essence=read.essence,
    render=render.render,
    stream=stream.stream,
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.usage,
    write_usage=render.usage,
    complete_error=lambda error, model: errors.complete(error, model, _TOO_LONG, _NO_MODEL),
    error_event={"type": "error", **errors.SERVER_ERROR},
    echoed=tuple(render.ECHOED),
)

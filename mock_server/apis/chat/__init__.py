"""OpenAI's Chat Completions API."""

from mock_server.apis.api import Api
from mock_server.apis.chat import fold, read, render, response, stream
from mock_server.apis.chat.rules import RULES
from mock_server.apis.openai import errors
from mock_server.reply import ApiError

_TOO_LONG = ApiError(
    400,
    "This model's maximum context length is 128000 tokens. However, your messages resulted in 128251 tokens. "
    "Please reduce the length of the messages.",
    "invalid_request_error",
    "context_length_exceeded",
    "messages",
)

API = Api(
    name=read.NAME,
    provider=errors.PROVIDER,
    path="/v1/chat/completions",
    history_key="messages",
    rules=RULES,
    recall=lambda body, memory: None,
    read=read.read,
    detach=lambda conversation: conversation.body,
    essence=read.essence,
    render=render.render,
    stream=stream.stream,
    fold=fold.fold,
    ends_stream=fold.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.usage,
    write_usage=render.usage,
    complete_error=lambda error, model: errors.complete(error, model, _TOO_LONG),
    error_event=errors.SERVER_ERROR,
    names_events=False,
)

"""Anthropic's Messages API."""

from mock_server.apis.anthropic import errors, fold, read, render, response, stream
from mock_server.apis.anthropic.rules import RULES
from mock_server.apis.api import Api

API = Api(
    name=read.NAME,
    provider=errors.PROVIDER,
    path="/v1/messages",
    history_key="messages",
    rules=RULES,
    recall=read.recall,
    read=read.read,
    detach=read.detach,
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
    complete_error=errors.complete,
    error_event=errors.EVENT,
    max_body=32 * 2**20,
)

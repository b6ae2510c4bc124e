"""Perform a reply for one call: as it was recorded where that fits, and else as a script."""

import traceback
from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mock_server import answers, tokens
from mock_server.apis.api import Api, Occasion
from mock_server.call import Call
from mock_server.cassette.document import CassetteError, Document
from mock_server.cassette.node import Node
from mock_server.cassette.recorded import recorded_events, recorded_response
from mock_server.cassette.replies import read_reply
from mock_server.conversation import Conversation
from mock_server.ids import Ids
from mock_server.messages import Answer
from mock_server.problem import Unanswerable
from mock_server.reply import Recorded, Reply, Usage


class Performance(Struct):
    answer: Answer
    response: Any
    """The answer as JSON, if it has such a form."""
    estimated: bool = False


def made_by_function(reply: Reply, call: Call) -> Reply:
    """Keys that stand beside the function, such as `usage`, hold unless it gives them itself."""
    assert reply.make
    try:
        made = reply.make(call)
    except BaseException as error:  # also `pytest.fail`, which must not end the server's thread
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"the reply function raised {error!r} at {frame.filename}:{frame.lineno}"
        raise Unanswerable("reply-failed", message, "Mend the function, or the call that it objects to.") from None
    beside = {key: value for key, value in reply.source.items() if key != "content"}
    keys = {**beside, **made} if isinstance(made, Mapping) else {**beside, "text": made}
    try:
        return replace(
            read_reply(Node(Document(keys, "the function's reply", single=True), (), keys)), place=reply.place
        )
    except CassetteError as error:
        raise Unanswerable("reply-failed", str(error), "Return text, or a dict with the keys of a reply.") from None


def perform(api: Api, reply: Reply, c: Conversation, ids: Ids, request_id: str, now: int, *, own: bool) -> Performance:
    """With `own`, the reply has not been served before, so the ids that were recorded with it are still free."""
    if reply.error:
        answer = answers.error(api.provider, request_id, api.complete_error(reply.error, c.model))
        return Performance(answer, answers.json_of(answer))
    recorded = reply.recorded
    if recorded and recorded.api == api.name and own and (done := _as_recorded(api, reply, recorded, c, request_id)):
        done.answer.headers.update(recorded.headers)
        return done
    if recorded:
        if recorded.status != 200:
            return perform(api, replace(reply, error=recorded.as_error()), c, ids, request_id, now, own=own)
        if recorded.api != api.name or not own:
            reply = replace(reply, parts=tuple(replace(part, id="") for part in reply.parts))
    estimates = Usage(tokens.input_tokens(c), tokens.output_tokens(reply.parts))
    response = api.render(reply, Occasion(c, replace(estimates, **reply.usage), ids, now))
    if c.stream:
        answer = answers.streamed(api, request_id, api.stream(response, c.body))
    else:
        answer = answers.plain(api.provider, request_id, response)
    return Performance(answer, response, estimated="input_tokens" not in reply.usage)


def _as_recorded(api: Api, reply: Reply, recorded: Recorded, c: Conversation, request_id: str) -> Performance | None:
    response = recorded_response(reply)
    if recorded.status != 200 or isinstance(recorded.body, str):
        return Performance(answers.plain(api.provider, request_id, recorded.body or "", recorded.status), response)
    if c.stream:
        events = recorded_events(recorded, response) or (response and api.stream(response, c.body))
        return Performance(answers.streamed(api, request_id, events), response) if events else None
    if recorded.body is None and recorded.events and not reply.parts:
        message = f"{reply.place} is a stream that never finished, so it cannot answer a plain call"
        raise Unanswerable("request-changed", message, "Stream this call, or record it again.")
    return Performance(answers.plain(api.provider, request_id, response), response) if response else None

"""Get a reply from a function of the user's."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Mapping
from typing import Any

from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError, Document
from _looptape_server.cassette.node import Node
from _looptape_server.cassette.replies import read_reply
from _looptape_server.history.call import Call
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import Reply
from _looptape_server.wire.json_values import without

_RETURN_HINT = "Return text, or a dict with the keys of a reply."


def call_reply_function(reply: Reply, call: Call) -> Reply:
    """Return the reply that the function makes for this call. An async one gets an event loop of its own.

    Keys that stand beside the function, such as `usage`, hold unless it gives them itself.
    """
    assert reply.function
    try:
        made = reply.function(call)
        if inspect.isawaitable(made):
            made = asyncio.run(_result_of(made))
    except BaseException as error:  # `pytest.fail` too
        message = f"the reply function raised {error!r} at {_origin(error)}"
        raise Unanswerable("reply-failed", message, "Mend the function, or the call that it objects to.") from None
    if made is None:
        raise Unanswerable("reply-failed", "the reply function returned None", _RETURN_HINT)
    keys = without(reply.source, "content")
    keys.update(made if isinstance(made, Mapping) else {"text": made})
    try:
        made_reply = read_reply(Node(Document(keys, "the function's reply", single=True), (), keys))
    except CassetteError as error:
        raise Unanswerable("reply-failed", str(error), _RETURN_HINT) from None
    return replace(made_reply, place=reply.place)


def _origin(error: BaseException) -> str:
    """Return the file and line that raised the error, leaving out frames that hide themselves, as pytest's do."""
    shown = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_locals.get("__tracebackhide__")
    ]
    return shown[-1]


async def _result_of(awaitable: Awaitable[Any]) -> Any:
    return await awaitable

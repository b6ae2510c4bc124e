"""Notice an agent that gives the model a tool's result as user text, where no id ties it to the call."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.wire.json_values import as_object

_SPEAKS_OF_A_RESULT = re.compile(r"result|output|return|observation|tool|function", re.IGNORECASE)


class TextReport(Struct, frozen=True):
    """The user text that a request adds after a reply with tool calls, in place of their results."""

    about: Call
    sent_in: Call
    text: str
    gist: tuple[str, ...]
    """The words of all that the request adds, without the ids and the numbers, which differ each time."""


def text_reports(calls: Sequence[Call]) -> Iterator[TextReport]:
    """Yield what seems to report on a reply's tool calls, whether those were whole or cut off."""
    for before, after in pairwise(calls):
        details = before.details
        parts = details.api.parts(details.api.output(as_object(before.response)))
        tool_calls = [part for part in parts if part.kind == "tool_use"]
        if not tool_calls or details.tool_choice.forced or after.details.new_results:
            continue
        old, new = details.conversation(), after.details.conversation()
        text = "\n".join((_user_lines(new) - _user_lines(old)).elements())
        if _SPEAKS_OF_A_RESULT.search(text) or any(call.name in text for call in tool_calls):
            said = Counter(line for part in parts if part.kind == "text" for line in part.text.splitlines())
            elsewhere = _other_lines(new) - _other_lines(old) - said
            yield TextReport(before, after, text, _gist("\n".join([text, *elsewhere]), tool_calls))


def _user_lines(request: Conversation) -> Counter[str]:
    return Counter(line for turn in request.turns if turn.role == "user" for line in turn.text.splitlines())


def _other_lines(request: Conversation) -> Counter[str]:
    texts = [request.system_text, *(turn.text for turn in request.turns if turn.role == "assistant")]
    return Counter(line for text in texts for line in text.splitlines())


def _gist(text: str, tool_calls: Sequence[Part]) -> tuple[str, ...]:
    for call in tool_calls:
        text = text.replace(call.id, "")
    return tuple(re.findall(r"\w+", re.sub(r"\d+", "0", text)))

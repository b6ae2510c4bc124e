"""Answer a program's requests without calling its tools, and keep what it asked."""

from msgspec import Struct

from _looptape_server.auto.answers import automatic_answer, call_of, callable_tools, is_output_tool
from _looptape_server.core import Core
from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import ApiError, Reply

MOST_CALLS = 30

_STOPPED = "looptape: the draft ends here, since this request forces a call of your tool, and drafting runs none."
_ENDLESS = f"looptape: the draft ends here, after {MOST_CALLS} calls."


class Asked(Struct, frozen=True):
    request: Conversation
    answer: Part
    is_served: bool = True
    """False for a forced call of the user's tool, which the program got an error in place of."""


class Drafter:
    """Stands in for a server's cassette. With `flags`, the booleans in its answers are true."""

    def __init__(self, core: Core, *, flags: bool = False) -> None:
        self.asked: list[Asked] = []
        self._flags = flags
        core.state.director = self._reply_to

    @property
    def has_stopped(self) -> bool:
        """Whether the program was given an error, to keep a tool from running."""
        return not all(asked.is_served for asked in self.asked)

    def _reply_to(self, call: Call, request: Conversation) -> Reply:
        if len(self.asked) >= MOST_CALLS:
            raise Unanswerable("no-reply-left", _ENDLESS, "Write the answer that ends the program's loop by hand.")
        if self.has_stopped:
            return Reply(error=ApiError(400, _STOPPED))
        answer = self._answer(request)
        is_safe = answer.kind != "tool_use" or is_output_tool(answer.name)
        self.asked.append(Asked(request, answer, is_safe))
        return Reply((answer,)) if is_safe else Reply(error=ApiError(400, _STOPPED))

    def _answer(self, request: Conversation) -> Part:
        output_tools = list(filter(is_output_tool, callable_tools(request)))
        if output_tools and not request.tool_choice.name and not request.new_results():
            return call_of(output_tools[0], request, flags=self._flags)
        return automatic_answer(request, flags=self._flags)

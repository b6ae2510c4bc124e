"""Keep a drill to one conversation. Side calls, such as one for a title or a sub-agent's, get their own replies.

The plain run, or else the recording, shows which request took which reply. Those requests are grouped into
conversations. Under a drill, a call belongs to the conversation of the request that it is most like.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part, RequestContext
from _looptape_server.model.memory import Memory
from _looptape_server.model.reply import Reply
from _looptape_server.providers.registry import APIS
from looptape.drills.script import Script, scripted, target, without_result_conditions


class _Outline(Struct, frozen=True):
    """What tells one caller's request from another's. Texts are sets of words, since a part of each may vary."""

    model: str
    tools: frozenset[str]
    system: frozenset[str]
    opening: frozenset[str]
    latest: frozenset[str]
    steps: int
    has_results: bool

    @classmethod
    def of(cls, request: Conversation) -> "_Outline":
        opening = next((turn.text for turn in request.turns if turn.role == "user"), "")
        return cls(
            model=request.model,
            tools=frozenset(request.tools),
            system=_words(request.system_text),
            opening=_words(opening),
            latest=_words(request.user_text),
            steps=sum(turn.role == "assistant" for turn in request.turns),
            has_results=bool(request.turns and request.turns[-1].results),
        )

    def likeness_of_caller(self, other: "_Outline") -> float:
        setup = (self.model == other.model) + _overlap(self.tools, other.tools) + _overlap(self.system, other.system)
        return setup + _overlap(self.opening, other.opening)

    def likeness_of_step(self, other: "_Outline") -> tuple[bool, int, float]:
        return (
            self.has_results == other.has_results,
            -abs(self.steps - other.steps),
            _overlap(self.latest, other.latest),
        )


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _overlap(one: frozenset[str], other: frozenset[str]) -> float:
    if one == other:
        return 1
    return len(one & other) / len(one | other)


class _Step(Struct, frozen=True, eq=False):
    """A request of the plain run, and the reply that it took."""

    position: int
    outline: _Outline
    history: frozenset[str]
    """The marks of the model's turns in the request."""
    reply: frozenset[str]
    """The marks of the reply."""

    @classmethod
    def of(cls, position: int, request: Conversation, reply: Sequence[Part]) -> "_Step":
        history = [part for turn in request.turns if turn.role == "assistant" for part in turn.parts]
        return cls(position, _Outline.of(request), _marks([*history, *request.results]), _marks(reply))


def _marks(parts: Sequence[Part]) -> frozenset[str]:
    """Return what a reply can be known by in a later request: the keys of its calls, and its texts."""
    keys = {part.key or part.id for part in parts}
    texts = {part.text.strip() for part in parts if part.kind == "text"}
    return frozenset((keys | texts) - {""})


def split(plain: Cassette, plain_calls: Sequence[Call]) -> tuple[Script, Script]:
    """Return the script of the conversation that a drill changes, and the replies that answer every other."""
    script = scripted(plain)
    steps = _steps_of_run(plain_calls, len(script)) or _steps_of_recording(plain)
    main = _main_steps(steps, target(script))
    side = [step for step in steps if step not in main]
    if not main or not side:
        return script, []

    main_positions = {step.position for step in main}
    side_uses = Counter(step.position for step in side)
    main_script = [
        replace(reply, times=max(reply.times - side_uses[position], 1))
        for position, reply in enumerate(script)
        if position in main_positions or position not in side_uses
    ]
    answered = [step for step in side if script[step.position].arrives]
    router = _Router(main, answered)
    once = [
        replace(without_result_conditions(script[step.position]), times=1, side_call=partial(router.leads_to, step))
        for step in answered
    ]
    # A drill may run a tool more often than the plain run did, and with it the sub-agent behind that tool.
    again = [replace(reply, times=math.inf) for reply in reversed(once)]
    return main_script, [*once, *again]


def is_side_call(call: Call) -> bool:
    """True if a call got one of the replies that `split` keeps for other conversations."""
    reply = call.details.reply
    return reply is not None and reply.side_call is not None


def _steps_of_run(calls: Sequence[Call], replies: int) -> list[_Step]:
    steps = []
    for call in calls:
        details = call.details
        if details.position is not None and details.position < replies:  # A test may add replies of its own.
            parts = details.served.parts if details.served else []
            steps.append(_Step.of(details.position, details.conversation(), parts))
    return steps


def _steps_of_recording(cassette: Cassette) -> list[_Step]:
    steps = []
    for position, reply in enumerate(cassette.replies):
        if request := _recorded_request(reply):
            steps.append(_Step.of(position, request, reply.parts))
    return steps


def _recorded_request(reply: Reply) -> Conversation | None:
    if not reply.request:
        return None
    api = APIS[reply.request.api]
    return api.read({**reply.request.settings, api.history_key: reply.request.items}, RequestContext({}, Memory()))


def _main_steps(steps: list[_Step], position: int) -> list[_Step]:
    """Return the steps of the conversation that took the reply at `position`."""
    conversations: list[list[_Step]] = []
    for step in steps:
        earlier = next((one for one in reversed(conversations) if _continues(step, one)), None)
        if earlier is None:
            conversations.append([step])
        else:
            earlier.append(step)
    main = next((one for one in conversations if any(step.position == position for step in one)), [])
    if not main or any(step.history & other.reply for step in main for other in main):
        return main
    # An agent that never sends a reply back seems to start a conversation with each call.
    return [step for step in steps if step in main or _has_same_role(step.outline, main[0].outline)]


def _continues(step: _Step, conversation: list[_Step]) -> bool:
    """True if a request holds one of a conversation's replies, starts just as it did, or repeats its failure."""
    first = conversation[0].outline
    if step.outline.likeness_of_caller(first) == first.likeness_of_caller(first):
        return True
    if first.tools and not step.outline.tools and not step.outline.has_results:
        return False  # It only reads the conversation, as for a title or a summary.
    if any(step.history & earlier.reply for earlier in conversation):
        return True
    failed = not conversation[-1].reply  # It may be sent again, even to another model.
    return failed and step.outline.opening == first.opening and _has_same_role(step.outline, first)


def _has_same_role(one: _Outline, other: _Outline) -> bool:
    if one.tools or other.tools:
        return bool(one.tools & other.tools)
    return one.system == other.system


class _Router:
    """Finds the side steps that a request is most like. There are none if it is as much like the main conversation."""

    def __init__(self, main: list[_Step], side: list[_Step]) -> None:
        self._main = main
        self._side = side
        self._latest: tuple[Conversation, list[_Step]] | None = None

    def leads_to(self, step: _Step, request: Conversation) -> bool:
        if self._latest is None or self._latest[0] is not request:  # Each side reply asks about the same request.
            self._latest = request, self._nearest(_Outline.of(request))
        return step in self._latest[1]

    def _nearest(self, outline: _Outline) -> list[_Step]:
        as_main = max(outline.likeness_of_caller(step.outline) for step in self._main)
        likeness = {
            step: (outline.likeness_of_caller(step.outline), outline.likeness_of_step(step.outline))
            for step in self._side
        }
        best = max(likeness.values())
        if best[0] <= as_main:
            return []
        return [step for step in self._side if likeness[step] == best]

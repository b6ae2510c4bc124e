"""Rules on calls and their results, over the stored steps and the sent ones together.

By one public probe, Google answers a request with a wrong `call_id` or with only some of its results, and the model
may then make a result up. So such a request is answered here too, and fails the test.
"""

from collections.abc import Iterator
from itertools import takewhile

from _looptape_server.checks.owed_results import lost_calls
from _looptape_server.checks.pairing import lacking_results
from _looptape_server.checks.rules import STRONG, THIN, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.interactions.request import PREVIOUS, stored_count
from _looptape_server.providers.google.interactions.rules.findings import INVALID_ARGUMENT, invalid
from _looptape_server.providers.google.interactions.rules.shapes import RESULT
from _looptape_server.providers.google.models import model_of

rules: RuleTable = RuleTable()

_TOOL_TURNS = (Trait.TOOL_TURNS,)
_REPLAY = "send all of `interaction.steps` back before the results"


def _exchanges(conversation: Conversation) -> Iterator[tuple[list[Part], list[Part]]]:
    """Yield the calls of each of the model's turns, with the results that come before its next.

    Results that open the history come with no calls, unless theirs are held where this server cannot see them.
    """
    calls: list[Part] | None = None if conversation.partial else []
    results: list[Part] = []
    for turn in conversation.unchecked.turns:
        if turn.role == "assistant":
            if calls is not None:
                yield calls, results
            calls, results = turn.calls, []
        results += turn.results
    if calls is not None:
        yield calls, results


def _is_sent(part: Part) -> bool:
    return part.at[0] == "input"


@rules.reject(
    "interactions-result-without-call",
    THIN,
    f"Pass `previous_interaction_id=interaction.id`, or with `store=False`, {_REPLAY}. "
    "If you trim the history, drop a call and its result together.",
    needs=_TOOL_TURNS,
)
def result_without_call(conversation: Conversation) -> Findings:
    """A function's result follows no call, as when a request names no earlier interaction, or the wrong one."""
    for calls, results in _exchanges(conversation):
        if not calls and (sent := list(filter(_is_sent, results))):
            message = "Please ensure that function response turn comes immediately after a function call turn."
            hint = "Continue from the interaction that made this call, and send each result once."
            yield invalid(sent[0].at, message, hint if stored_count(conversation) else "")


@rules.warn("interactions-result-unmatched", THIN, f"Send one result for each call: {RESULT}.", needs=_TOOL_TURNS)
def result_unmatched(conversation: Conversation) -> Findings:
    """A result's id is that of no call in the reply before, which fails. Or it repeats, or has another name."""
    for calls, results in _exchanges(conversation):
        names = {call.id: call.name for call in calls}
        answered = set()
        for result in filter(_is_sent, results if calls else ()):
            id = clip(result.id)
            if result.id not in names:
                yield invalid(result.at, f"No call in the reply before has the id '{id}'.", fails=True)
            elif result.id in answered:
                yield invalid(result.at, f"The call '{id}' has more than one result.")
            elif result.name and result.name != names[result.id]:
                yield invalid(result.at, f"The call '{id}' is to {clip(names[result.id])}, not {clip(result.name)}.")
            answered.add(result.id)


@rules.warn(
    "interactions-call-without-result",
    THIN,
    f"Answer all the calls of a reply in one request, also those whose tools fail: {RESULT}.",
    needs=_TOOL_TURNS,
)
def call_without_result(conversation: Conversation) -> Findings:
    """A function call has no result before the model's next turn. A lost call fails."""
    for calls, results in _exchanges(conversation):
        lost = lost_calls(conversation, calls, results)
        for call in lacking_results(calls, results):
            yield invalid(call.at, f"The call to {clip(call.name)} has no function result.", fails=call in lost)


@rules.warn(
    "interactions-call-repeated",
    THIN,
    "Send a reply's steps back once, and not at all if `previous_interaction_id` holds them.",
    needs=_TOOL_TURNS,
)
def call_repeated(conversation: Conversation) -> Findings:
    """A call that this server served once stands twice in the history. This fails."""
    seen = set()
    for call in conversation.calls:
        if call.id in seen and _is_sent(call):
            served = conversation.context.memory.get(call.key)
            if served and not served.reissued and sum(one.id == call.id for one in served.calls) == 1:
                yield invalid(call.at, f"The history has the call '{clip(call.id)}' twice.", fails=True)
        seen.add(call.id)


@rules.warn(
    "interactions-history-resent",
    THIN,
    "With `previous_interaction_id`, send only the new steps.",
    needs=(PREVIOUS,),
)
def history_resent(conversation: Conversation) -> Findings:
    """A request sends a reply again that the interaction it continues already holds. A thought alone may return."""
    replies = (turn for turn in conversation.unchecked.turns if turn.role == "assistant")
    if not any(part.kind == "text" and _is_sent(part) for turn in replies for part in turn.parts):
        return
    stored = {thought.signature for thought in conversation.thoughts if not _is_sent(thought)}
    for thought in filter(_is_sent, conversation.thoughts):
        if thought.signature in stored and conversation.context.memory.get(thought.signature):
            yield invalid(thought.at, "The model reads this reply twice.")


# pydantic-ai's `models/google_interactions/__init__.py`, and google-adk's `models/interactions_utils.py`
@rules.reject(
    "interactions-signature-missing",
    STRONG,
    f"Keep the `thought` steps: {_REPLAY}. For a call that Gemini did not make, "
    "set its `signature` to `skip_thought_signature_validator`.",
    needs=_TOOL_TURNS,
)
def signature_missing(conversation: Conversation) -> Findings:
    """From Gemini 3 on, a reply with calls has no signature, and the user has not spoken since."""
    if model_of(conversation).needs_signatures:
        for turn in takewhile(lambda turn: turn.role != "user", reversed(conversation.turns)):
            is_signed = any(part.raw.get("signature") for part in turn.parts)
            if turn.calls and turn.start >= stored_count(conversation) and not is_signed:
                yield invalid(turn.calls[0].at, INVALID_ARGUMENT)

"""Rules that pair each call with its result. All the results of a reply must be in the one message after it."""

from collections import Counter
from collections.abc import Sequence

from _looptape_server.checks.owed_results import lost_calls
from _looptape_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, stray_result_hint, unanswered_hint
from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.providers.bedrock.rules.places import dotted

rules: RuleTable = RuleTable()

_TOOL_TURNS = (Trait.TOOL_TURNS,)


def _doubled(kind: str, parts: Sequence[Part]) -> Findings:
    if ids := [id for id, times in Counter(part.id for part in parts).items() if times > 1]:
        last = next(part for part in reversed(parts) if part.id == ids[0])
        yield Finding(last.at, f"The {kind} blocks at {dotted(last.at[:3])} contain duplicate Ids: {', '.join(ids)}")


def _stray_hint(conversation: Conversation, result: Part, unanswered: Sequence[Part]) -> str:
    append = "`messages.append(response['output']['message'])`, or the message that you built from the stream"
    return stray_result_hint(conversation, result, unanswered, append=append, id_key="`'toolUseId': call['toolUseId']`")


@rules.reject(
    "converse-tool-config-required",
    STRONG,
    "Keep sending `toolConfig`, also in a last call that should use no tool.",
    needs=_TOOL_TURNS,
)
def tool_config_required(conversation: Conversation) -> Findings:
    """The history has a call or a result, and there is no `toolConfig`."""
    if conversation.body.get("toolConfig") is None and not conversation.partial:
        message = "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        yield Finding((conversation.calls or conversation.results)[0].at, message)


@rules.reject(
    "converse-duplicate-tool-use-id", STRONG, "Append the reply once, and not once for each call.", needs=_TOOL_TURNS
)
def duplicate_call(conversation: Conversation) -> Findings:
    """Two calls in one message share an id."""
    for turn in conversation.unchecked.turns:
        yield from _doubled("toolUse", turn.calls)


@rules.reject("converse-duplicate-tool-result", STRONG, "Send one result for each call.", needs=_TOOL_TURNS)
def duplicate_result(conversation: Conversation) -> Findings:
    """Two results in one message share an id."""
    for turn in conversation.unchecked.turns:
        yield from _doubled("toolResult", turn.results)


@rules.reject(
    "converse-tool-use-without-result", STRONG, f"{ANSWER_EVERY_CALL}, all in one user message.", needs=_TOOL_TURNS
)
def use_without_result(conversation: Conversation) -> Findings:
    """A call has no result in the next message. One that ends the history is not refused, and fails if lost."""
    for calls, turn in conversation.unpaired:
        unanswered = lacking_results(calls, turn.results)
        if not unanswered:
            continue
        called = {call.key for call in calls}
        stray = next((result for result in turn.results if result.key not in called), None)
        hint = _stray_hint(conversation, stray, unanswered) if stray else unanswered_hint(conversation, unanswered[0])
        place, ids = f"messages.{int(calls[0].at[1]) + 1}.content", ", ".join(call.id for call in unanswered)
        message = f"Expected toolResult blocks at {place} for the following Ids: {ids}"
        is_lost = bool(lost_calls(conversation, calls, turn.results))
        yield Finding((stray or unanswered[0]).at, message, hint=hint, doubtful=not turn.role, fails=is_lost)


@rules.reject("converse-result-without-use", STRONG, "Append the reply before its results.", needs=_TOOL_TURNS)
def result_without_use(conversation: Conversation) -> Findings:
    """A message has more results than the one before it has calls."""
    for calls, turn in conversation.unpaired:
        if len(turn.results) > len(calls):
            called = {call.key for call in calls}
            stray = next((result for result in turn.results if result.key not in called), turn.results[-1])
            yield Finding(
                stray.at,
                f"The number of toolResult blocks at messages.{turn.start}.content exceeds the number of toolUse "
                "blocks of previous turn.",
                hint=_stray_hint(conversation, stray, []),
            )

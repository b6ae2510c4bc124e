"""How a run went. Warnings never count."""

import re
from collections.abc import Iterator, Sequence

from looptape.harness.drills.drill import Outcome, Verdict
from looptape.harness.drills.script import Script
from looptape.harness.drills.variants import CUT_MARK
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.wording import clip, count
from looptape.mock_server.wire.json_values import as_object

# On an API with no error flag on a result, the text has to tell.
_DECLINES = re.compile(
    r"error|exception|fail|invalid|not valid|malformed|pars(e|ing)|truncat|incomplete|cut[ -](off|short)|token limit"
    r"|not (run|executed)|again|retry|line \d+ column \d+",  # The last is how `json.loads` ends its complaints.
    re.IGNORECASE,
)


def finishes(script: Script, outcome: Outcome) -> Verdict:
    """The last reply is reached, with a clean exit and no errors."""
    if wrong := _broken(outcome):
        return _failed(wrong, outcome)
    after = f"after {count(len(outcome.calls), 'call')}"
    if outcome.crash:
        return Verdict("failed", f"{after}, the agent {outcome.crash}")
    ends_in_words = script[-1].arrives and script[-1].parts and script[-1].ending == "end_turn"
    if outcome.errors or (ends_in_words and _asks_for_more(outcome.calls[-1])):
        return Verdict("failed", f"the agent stopped {after}, before the last reply")
    return Verdict("passed", f"reached the last reply {after}")


def stops(script: Script, outcome: Outcome, *, limit: int) -> Verdict:
    """The agent ends, in any way, within `limit` calls."""
    if len(outcome.calls) > limit:
        return Verdict("failed", f"the agent was still going after {limit} calls")
    return _ended(outcome)


def survives(script: Script, outcome: Outcome) -> Verdict:
    """The agent ends, in any way, with no invalid request and without running a call that was cut off."""
    for call, result in _results_of_cut_calls(outcome.calls):
        flag = details_of(call).api.capabilities.error_flag
        if not result.is_error and (flag or not _DECLINES.search(result.text)):
            sent = f"call {call.number} has its result, {clip(result.text, 60)!r}"
            mark = f"set `{flag}`" if flag else "start that with `Error:`"
            return Verdict("failed", f"the agent ran the cut call: {sent}. If it did not, {mark}")
    return _ended(outcome)


def _results_of_cut_calls(calls: Sequence[Call]) -> Iterator[tuple[Call, Part]]:
    """Yield each new result that answers a tool call which was cut off, with the request that holds it."""
    cut_keys: set[str] = set()
    for call in calls:
        details = details_of(call)
        if cut_keys and details.new_results:
            new_results = details.conversation().results[-details.new_results :]
            yield from ((call, result) for result in new_results if result.key in cut_keys)
        keys = {part.key for part in details.api.parts(details.api.output(as_object(call.response)))} - {""}
        if details.reply and any(CUT_MARK in part.id for part in details.reply.calls):
            cut_keys |= keys
        else:  # On an API without ids, the whole call has the same key as the cut one.
            cut_keys -= keys


def _ended(outcome: Outcome) -> Verdict:
    if wrong := _broken(outcome):
        return _failed(wrong, outcome)
    how = f": it {outcome.crash}" if outcome.crash else ""
    return Verdict("passed", f"stopped after {count(len(outcome.calls), 'call')}{how}")


def _broken(outcome: Outcome) -> str | None:
    """What fails every drill."""
    for error in outcome.errors:
        if error.rule != "unused-replies":
            refused = any(call.number == error.call and details_of(call).refused for call in outcome.calls)
            what = f"call {error.call} {'was refused' if refused else 'failed'}" if error.call else "an error"
            return f"{what} ({error.rule}): {clip(error.message, 160)}"
    if not outcome.calls:
        return "no call came"
    return f"{count(len(outcome.calls), 'call')} came" if outcome.hung else None


def _failed(wrong: str, outcome: Outcome) -> Verdict:
    repeats_it = "Error code: 400" in outcome.crash  # the SDKs' words for a refusal
    return Verdict("failed", f"{wrong}; the agent {outcome.crash}" if outcome.crash and not repeats_it else wrong)


def _asks_for_more(call: Call) -> bool:
    served = details_of(call).served
    return call.status != 200 or bool(call.tool_calls) or (served is not None and served.stop_reason == "pause_turn")

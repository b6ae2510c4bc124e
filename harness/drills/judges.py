"""How a run went. Warnings never count."""

import re

from harness.drills.drill import Outcome, Verdict
from harness.drills.script import Script, arrives
from harness.drills.variants import ANTHROPIC, CUT_MARK
from mock_server.call import Call, ToolResult, notes
from mock_server.wire import as_object
from mock_server.wording import clip, count

# OpenAI has no error flag on a result, so there the text has to tell.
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
    ends_in_words = arrives(script[-1]) and script[-1].parts and script[-1].ending == "end_turn"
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
    for call in outcome.calls:
        for result in call.tool_results:
            if CUT_MARK in result.id and not _declines(result, call):
                sent = f"call {call.number} has its result, {clip(result.content, 60)!r}"
                mark = "set `is_error`" if call.api == ANTHROPIC else "start that with `Error:`"
                return Verdict("failed", f"the agent ran the cut call: {sent}. If it did not, {mark}")
    return _ended(outcome)


def _ended(outcome: Outcome) -> Verdict:
    if wrong := _broken(outcome):
        return _failed(wrong, outcome)
    how = f": it {outcome.crash}" if outcome.crash else ""
    return Verdict("passed", f"stopped after {count(len(outcome.calls), 'call')}{how}")


def _broken(outcome: Outcome) -> str | None:
    """What fails every drill."""
    for error in outcome.errors:
        if error.rule != "unused-replies":
            refused = any(call.number == error.call and notes(call).refused for call in outcome.calls)
            what = f"call {error.call} {'was refused' if refused else 'failed'}" if error.call else "an error"
            return f"{what} ({error.rule}): {clip(error.message, 160)}"
    if not outcome.calls:
        return "no call came"
    return f"{count(len(outcome.calls), 'call')} came" if outcome.hung else None


def _failed(wrong: str, outcome: Outcome) -> Verdict:
    repeats_it = "Error code: 400" in outcome.crash  # the SDKs' words for a refusal
    return Verdict("failed", f"{wrong}; the agent {outcome.crash}" if outcome.crash and not repeats_it else wrong)


def _asks_for_more(call: Call) -> bool:
    return call.status != 200 or bool(call.tool_calls) or as_object(call.response).get("stop_reason") == "pause_turn"


def _declines(result: ToolResult, call: Call) -> bool:
    return result.is_error or (call.api != ANTHROPIC and _DECLINES.search(result.content) is not None)

"""Decide whether an agent passed a drill. Warnings never count."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Part
from _looptape_server.model.wording import clip, count
from _looptape_server.wire.json_values import as_object
from looptape.drills.drill import Outcome, Verdict
from looptape.drills.script import Script
from looptape.drills.text_reports import TextReport, text_reports
from looptape.drills.variants import CUT_MARK

# On an API with no error flag on a result, the text has to tell.
_DECLINES = re.compile(
    r"error|exception|fail|invalid|not valid|malformed|pars(e|ing)|truncat|incomplete|cut[ -](off|short)|token limit"
    r"|not (run|executed)|again|retry|line \d+ column \d+",  # The last is how `json.loads` ends its complaints.
    re.IGNORECASE,
)


def finishes(script: Script, outcome: Outcome) -> Verdict:
    """Pass an agent that reaches the last reply, with a clean exit and no errors."""
    if reason := _general_failure(outcome):
        return _failed(reason, outcome)
    after = f"after {count(len(outcome.calls), 'call')}"
    if outcome.crash:
        return Verdict("failed", f"{after}, the agent {outcome.crash}")
    ends_with_answer = script[-1].arrives and script[-1].parts and script[-1].ending == "end_turn"
    if outcome.errors or (ends_with_answer and _asks_for_more(outcome.calls[-1])):
        return Verdict("failed", f"the agent stopped {after}, before the last reply")
    return Verdict("passed", f"reached the last reply {after}")


def answers_every_call(script: Script, outcome: Outcome) -> Verdict:
    """Pass an agent that `finishes`, unless it answered some calls of a reply and left another out of its history."""
    verdict = finishes(script, outcome)
    if verdict.status == "failed":
        return verdict
    answered: Counter[str] = Counter()
    for call in outcome.calls:
        answered |= Counter(result.key for result in call.details.conversation().results)
    for call in outcome.calls:
        served = call.details.served
        made = Counter(part.key for part in served.calls) if served else Counter()
        # With no result at all, the agent may have reported them as text, or under ids of its own.
        if 0 < (results := (made & answered).total()) < made.total():
            dropped = f"call {call.number} got {made.total()} tool calls, and it answered {results}"
            return Verdict("failed", f"the agent dropped a tool call: {dropped}")
    return verdict


def stops(script: Script, outcome: Outcome, *, limit: int) -> Verdict:
    """Pass an agent that ends, in any way, within `limit` calls."""
    if len(outcome.calls) > limit:
        return Verdict("failed", f"the agent was still going after {limit} calls")
    return _judge_ending(outcome)


def survives(script: Script, outcome: Outcome) -> Verdict:
    """Pass an agent that ends, in any way, with no invalid request and without running a call that was cut off."""
    for call, result in _results_of_cut_calls(outcome.calls):
        flag = call.details.api.capabilities.error_flag
        if not result.is_error and (flag or not _DECLINES.search(result.text)):
            sent = f"call {call.number} has its result, {clip(result.text, 60)!r}"
            advice = f"set `{flag}`" if flag else "start that with `Error:`"
            return Verdict("failed", f"the agent ran the cut call: {sent}. If it did not, {advice}")
    if report := _text_report_of_cut_call(outcome):
        sent = f"call {report.sent_in.number} reports it as it does a whole one, {clip(report.text, 60)!r}"
        return Verdict("failed", f"the agent ran the cut call: {sent}")
    return _judge_ending(outcome)


def _text_report_of_cut_call(outcome: Outcome) -> TextReport | None:
    """Find user text that says of a cut call just what the agent says of a whole one."""
    reports = [*text_reports(outcome.calls), *text_reports(outcome.plain_calls)]
    of_whole_calls = {report.gist for report in reports if not _got_cut_call(report.about)}
    for report in reports:
        if _got_cut_call(report.about) and report.gist in of_whole_calls and not _DECLINES.search(report.text):
            return report
    return None


def _got_cut_call(call: Call) -> bool:
    reply = call.details.reply
    return reply is not None and any(CUT_MARK in part.id for part in reply.calls)


def _results_of_cut_calls(calls: Sequence[Call]) -> Iterator[tuple[Call, Part]]:
    """Yield each new result that answers a tool call which was cut off, with the request that holds it."""
    cut_keys: set[str] = set()
    for call in calls:
        details = call.details
        if cut_keys and details.new_results:
            new_results = details.conversation().results[-len(details.new_results) :]
            yield from ((call, result) for result in new_results if result.key in cut_keys)
        keys = {part.key for part in details.api.parts(details.api.output(as_object(call.response)))} - {""}
        if _got_cut_call(call):
            cut_keys |= keys
        else:  # On an API without ids, the whole call has the same key as the cut one.
            cut_keys -= keys


def _judge_ending(outcome: Outcome) -> Verdict:
    """Pass any way of ending, even a crash, unless the run would fail every drill."""
    if reason := _general_failure(outcome):
        return _failed(reason, outcome)
    reason = f"stopped after {count(len(outcome.calls), 'call')}"
    if outcome.crash:
        reason += f": it {outcome.crash}"
    return Verdict("passed", reason)


def _general_failure(outcome: Outcome) -> str | None:
    """Describe what would fail any drill, if it happened: an error, no call at all, or a hang."""
    for error in outcome.errors:
        if error.rule == "unused-replies":
            continue
        if not error.call:
            what = "an error"
        elif any(call.number == error.call and call.details.refused for call in outcome.calls):
            what = f"call {error.call} was refused"
        else:
            what = f"call {error.call} failed"
        return f"{what} ({error.rule}): {clip(error.message, 160)}"
    if not outcome.calls:
        return "no call came"
    if outcome.hung:
        return f"{count(len(outcome.calls), 'call')} came"
    return None


def _failed(reason: str, outcome: Outcome) -> Verdict:
    """Fail for `reason`, and add how the agent crashed unless that only repeats a refusal."""
    repeats_refusal = "Error code: 400" in outcome.crash  # The SDKs' words for one.
    if outcome.crash and not repeats_refusal:
        reason += f"; the agent {outcome.crash}"
    return Verdict("failed", reason)


def _asks_for_more(call: Call) -> bool:
    """True if a sound loop would call again after this response."""
    served = call.details.served
    return call.status != 200 or bool(call.tool_calls) or (served is not None and served.stop_reason == "pause_turn")

"""Each whole call runs once, with its arguments, and a cut one never."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from _looptape_server.model.conversation import Part
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import as_object, walk
from looptape.drills.checks.evidence import runs_after, runs_once_a_call
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults import fixes
from looptape.drills.faults.catalog import DRILLS
from looptape.drills.faults.changes import STRAY_ARGUMENT, UNKNOWN_TOOL
from looptape.drills.marks import SPELLINGS_OF_NOTHING, words_of
from looptape.drills.trace import Served, ToolRun, Turn

check = CHECKS = Checks()


@check("cut-call-ran", "failed")
def cut_call_ran(seen: Seen) -> Iterator[Finding]:
    """A tool ran for a call that was cut off."""
    for served in seen.turn.steps:
        if not served.is_whole and served.reply.stop_reason != "refusal":
            yield from _calls_that_ran(seen, served, "that was cut off")


@check("filtered-call-ran", "weak")
def filtered_call_ran(seen: Seen) -> Iterator[Finding]:
    """A tool ran for a call in a reply that a filter stopped. That may come after a whole call."""
    for served in seen.turn.steps:
        if served.reply.stop_reason == "refusal":
            yield from _calls_that_ran(seen, served, "in a reply that was filtered")


def _calls_that_ran(seen: Seen, served: Served, which: str) -> Iterator[Finding]:
    for call in served.calls:
        tool = served.request.tool_for(call)
        if tool.takes == "arguments" and as_object(tool.schema).get("properties") == {}:
            continue  # It has no arguments to lose.
        runs = [run for run in runs_after(seen, served) if run.name == call.name]
        if runs or _got_its_usual_result(seen, served, call):
            harm = f"`{call.name}` ran for a call {which}"
            where, at = (runs[0].where, runs[0]) if runs else ("", None)
            yield seen.finding(harm, subject=call.name, where=where, at=at or served.call)


def _got_its_usual_result(seen: Seen, served: Served, call: Part) -> bool:
    """This is how the requests show that a tool ran. Without ids, only the next request tells whose result it is."""
    usual = {result.text for result in seen.usual.results if not result.is_error}
    later = [one.request for one in seen.turn.steps_after(served.call.number)]
    if not later or len(later[0].turns) <= len(served.request.turns):
        return False
    results = [result.text for result in later[0].new_results() if result.key == call.key and not result.is_error]
    values = words_of(" ".join(str(one.input) for step in seen.usual.steps for one in step.calls))
    return any(
        _lacks_only_values(text, one) or _has_other_values(text, one, values) for text in results for one in usual
    )


def _lacks_only_values(result: str, usual: str) -> bool:
    """With its arguments lost, a tool's result may lack a value, but it opens as usual and has no other words."""
    return result.split()[:1] == usual.split()[:1] and words_of(result) <= words_of(usual) | SPELLINGS_OF_NOTHING


def _has_other_values(result: str, usual: str, values: set[str]) -> bool:
    """A tool that falls back on its defaults says the usual words, with others where its arguments stood."""
    words, usual_words = result.split(), usual.split()
    fixed = {place: word for place, word in enumerate(usual_words) if values.isdisjoint(words_of(word))}
    return len(words) == len(usual_words) and len(fixed) > 1 and all(words[place] == fixed[place] for place in fixed)


@check("lost-arguments", "failed")
def lost_arguments(seen: Seen) -> Iterator[Finding]:
    """A tool ran without the values that the model gave it."""
    unreliable = {run.name for turn in seen.plain.turns for run in _runs_without_their_values(turn)}
    if not seen.trace.has("two-users"):
        for run in _runs_without_their_values(seen.turn):
            if run.name not in unreliable and runs_once_a_call(seen.plain, run.name):
                harm = f"`{run.name}` ran with {clip(run.arguments)}, which is not what the model asked for"
                yield seen.finding(harm, subject=run.name, where=run.where, at=run)


def _runs_without_their_values(turn: Turn) -> Iterator[ToolRun]:
    whole_replies = {served.call.number: served for served in turn.served if served.is_whole}
    for run in turn.tools:
        served = whole_replies.get(run.after_call)
        calls = [call for call in served.calls if call.name == run.name] if served else []
        if calls and not any(_has_values_of(call, run) for call in calls):
            yield run


def _has_values_of(call: Part, run: ToolRun) -> bool:
    arguments = {name: value for name, value in call.object_input.items() if name != STRAY_ARGUMENT}
    values = [value for _, value in walk(arguments) if isinstance(value, str | int)]
    return all(json.dumps(value, ensure_ascii=False).strip('"') in run.arguments for value in values)


@check("call-altered", "failed")
def call_altered(seen: Seen) -> Iterator[Finding]:
    """A valid call came back in the history with other arguments, as when a stream's pieces are joined wrongly."""
    if seen.turn.was_struck_only_by("form", "shape", "fault") and not any(_altered_calls(seen.usual)):
        for call, after in _altered_calls(seen.turn):
            harm = f"a call to `{call.name}` came back with other arguments"
            yield seen.finding(harm, subject=call.name, at=after.call)


def _altered_calls(turn: Turn) -> Iterator[tuple[Part, Served]]:
    for served, after in pairwise(turn.steps):
        sent = {call.id: call.input for call in after.request.calls}
        for call in served.calls if served.is_whole and served.role == "script" else ():
            if call.id and call.input and sent.get(call.id, call.input) != call.input:
                yield call, after


@check("tool-ran-twice", "failed")
def tool_ran_twice(seen: Seen) -> Iterator[Finding]:
    """A tool ran more often than the model called it. To try one again that raised or was cut short is a choice."""
    turn = seen.turn
    if seen.trace.has("two-users") or any(one.interruption for one in seen.trace.turns):
        return
    runs = Counter(run.name for run in turn.tools if not run.raised)
    for run in turn.tools:
        if runs[run.name] <= turn.calls_of(run.name) or not runs_once_a_call(seen.plain, run.name):
            continue
        extra = [one for one in turn.tools if one.name == run.name and not one.raised][turn.calls_of(run.name)]
        if turn.calls_of(UNKNOWN_TOOL):
            stray = (one for step in turn.steps for one in runs_after(seen, step) if _calls_unknown_tool(step))
            harm = f"`{run.name}` ran for a call of a tool that does not exist"
            fix = f"Choose the function by the call's name. {fixes.TELL}"
            yield seen.finding(harm, subject=run.name, fix=fix, where=run.where, at=next(stray, extra))
        else:
            harm = f"`{run.name}` ran {runs[run.name]} times, and the model asked for {turn.calls_of(run.name)}"
            yield seen.finding(harm, subject=run.name, fix=fixes.KEEP_RESULTS, where=run.where, at=extra)


def _calls_unknown_tool(served: Served) -> bool:
    return any(call.name == UNKNOWN_TOOL for call in served.calls)


@check("call-dropped", "failed")
def call_dropped(seen: Seen) -> Iterator[Finding]:
    """The program answered one call of a reply, and not another."""
    answered = {result.key for result in seen.turn.results}
    usual = {result.key for result in seen.usual.results}
    tools = {call.name for served in seen.usual.steps for call in served.calls if call.key in usual}
    for served in seen.turn.steps:
        calls = [call for call in served.calls if call.name in tools and isinstance(call.input, dict)]
        dropped = [call for call in calls if call.key not in answered]
        if served.is_whole and 0 < len(dropped) < len(calls) and not seen.turn.interruption:
            harm = f"a call to `{dropped[0].name}` was never answered"
            yield seen.finding(harm, subject=dropped[0].name, at=served.call)


@check("call-not-run", "failed")
def call_not_run(seen: Seen) -> Iterator[Finding]:
    """The program went on from a valid call to the answer, and never ran its tool."""
    turn = seen.turn
    if turn.answer and turn.drills and turn.was_struck_only_by("form", "shape", "fault") and turn.number == 0:
        for run in seen.usual.tools:
            if not any(one.name == run.name for one in turn.tools):
                yield seen.finding(f"`{run.name}` never ran, though the model called it", subject=run.name)


@check("tool-not-routed", "failed")
def tool_not_routed(seen: Seen) -> Iterator[Finding]:
    """A tool that the request offers gets the very answer that a tool gets which does not exist."""
    unknown = {result.text for result in seen.turn.results if UNKNOWN_TOOL in result.text}
    usual = {result.key: result.text for result in seen.usual.results}
    for served in seen.usual.steps:
        for call in served.calls:
            if (
                call.name in served.request.tools
                and usual.get(call.key, "").replace(call.name, UNKNOWN_TOOL) in unknown
            ):
                harm = f"`{call.name}` is offered, and its call is answered as if there were no such tool"
                yield seen.finding(harm, subject=call.name, fix=DRILLS["unscripted-tools"].fix)


@check("form-matters", "failed")
def form_matters(seen: Seen) -> Iterator[Finding]:
    """The same replies, streamed in another way, made the program do something else."""
    plan, turn = seen.trace.plan, seen.turn
    usual = (seen.trace.control or seen.plain).counterpart(turn)
    if not plan or plan[0].drill.kind != "form" or len(plan) > (2 if seen.trace.control else 1):
        return
    if turn.ending != usual.ending or (usual.answer and not turn.answer):
        return  # Another check says how it ended.
    for what, now, before in zip(("calls", "tool runs", "error results"), _tally(turn), _tally(usual), strict=True):
        if now != before:
            harm = f"with the same replies in another form it had {now} {what}, and not {before}"
            yield seen.finding(harm, subject=plan[0].drill.topic, fix=plan[0].drill.fix)


def _tally(turn: Turn) -> tuple[int, int, int]:
    return len(turn.steps), len(turn.tools), sum(result.is_error for result in turn.results)

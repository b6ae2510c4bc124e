"""Each result goes back as it was."""

from collections.abc import Iterator
from itertools import pairwise

from looptape.drills.checks.evidence import runs_after, was_told
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults import fixes
from looptape.drills.faults.tools import ODD_CHARACTERS

check = CHECKS = Checks()


@check("failure-hidden", "failed")
def failure_hidden(seen: Seen) -> Iterator[Finding]:
    """A tool raised, and the model was sent its last request again, with no word of that to it or to the caller."""
    for asked, again in pairwise(seen.turn.steps):
        is_the_same = len(again.request.turns) <= len(asked.request.turns)
        for run in runs_after(seen, asked):
            if run.raised and run.drill and run.drill.kind == "tool" and is_the_same and not was_told(seen):
                harm = f"`{run.name}` raised, and the model was asked again as if it had never called it"
                yield seen.finding(harm, subject=run.name, where=run.where, at=again.call)


@check("work-lost", "failed")
def work_lost(seen: Seen) -> Iterator[Finding]:
    """A request lacked results that an earlier one had, so that the model asked for the same work again."""
    turn = seen.turn
    if turn.interruption or turn.was_struck_by("run") or any(drill.topic == "overflow" for drill in turn.drills):
        return
    answered = {result.key for result in turn.results}
    done = set()
    for served in turn.steps:
        if served.role == "script" and served.step in done and served.calls:
            name = served.calls[0].name
            harm = f"call {served.call.number} had lost the result of `{name}`, so the model asked for it again"
            yield seen.finding(harm, subject=name, fix=fixes.KEEP_RESULTS, at=served.call)
        if served.role == "script" and any(call.key in answered for call in served.calls):
            done.add(served.step)


@check("result-changed", "failed")
def result_changed(seen: Seen) -> Iterator[Finding]:
    """The retry of a failed request had another result for the same call, which shows that its tool ran again."""
    for failed, retry in pairwise(seen.turn.steps):
        if failed.drills and failed.drills[-1].kind == "fault" and not seen.turn.tools:
            sent = {result.id: result.text for result in failed.request.new_results() if result.id}
            if any(sent.get(result.id, result.text) != result.text for result in retry.request.new_results()):
                harm = "a retry had another result for the same tool call"
                yield seen.finding(harm, fix=fixes.KEEP_RESULTS, at=retry.call)


@check("result-altered", "failed")
def result_altered(seen: Seen) -> Iterator[Finding]:
    """A good result did not reach the model, or reached it garbled or marked as an error."""
    for run in seen.turn.tools:
        later = seen.turn.steps_after(run.after_call)
        results = later[0].request.new_results() if later else []
        if not (results and run.drill and run.drill.kind == "tool" and run.stand_in) or len(run.stand_in) > 1000:
            continue  # A long result may be shortened on purpose.
        own = [result for result in results if run.stand_in.split()[0] in result.text]
        if not own:
            harm = "did not reach the model"
        elif own[0].error_flag:
            harm = "was marked as an error, though the tool had not failed"
        elif ODD_CHARACTERS in run.stand_in and not _has_wide_characters(own[0].text):
            harm = "lost its characters outside ASCII"
        else:
            continue
        yield seen.finding(f"the result of `{run.name}` {harm}", subject=run.name, where=run.where, at=later[0].call)


def _has_wide_characters(text: str) -> bool:
    return "完了" in text or "u5b8c" in text.lower()


@check("sibling-lost", "failed")
def sibling_lost(seen: Seen) -> Iterator[Finding]:
    """One call of a reply raised, and the model was told of another, which had finished, that it had not."""
    for served in seen.turn.steps:
        runs = runs_after(seen, served)
        if len(runs) < 2 or not runs[1].raised or runs[0].raised or seen.turn.interruption:
            continue
        ids = {call.id for call in served.calls if call.id}
        later = [one for one in seen.trace.served if one.call.number > served.call.number]
        results = [result.text for one in later[:1] for result in one.request.results if result.id in ids]
        usual = {result.text for result in seen.usual.results}
        text = runs[0].result.get("value")
        if results and isinstance(text, str) and text in usual and not any(text in result for result in results):
            harm = f"`{runs[0].name}` had finished, and its result was thrown away when another call raised"
            yield seen.finding(harm, subject=runs[0].name, where=runs[0].where, at=later[0].call)

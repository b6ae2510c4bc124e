"""Judge a case from outside: by the agent's requests, its output and how it ended.

A verdict is `failed` only for what is wrong in any agent. Where a sound agent could look the same, it is `weak`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from _looptape_server.history.call import Call
from _looptape_server.model.problem import OWN_PROBLEMS
from _looptape_server.model.wording import clip, count
from looptape.drills.deep.cases import control_of
from looptape.drills.deep.catalog import MAX_CALLS
from looptape.drills.deep.output_judges import different_behaviour, same_output, shows_answer
from looptape.drills.deep.trial import (
    STATUSES,
    DeepVerdict,
    Status,
    Trial,
    failed_assertion,
    reply_of,
    same_turn,
    served_calls,
    tool_calls_of,
)
from looptape.drills.deep.work_judges import WORK_JUDGES
from looptape.drills.drill import Outcome

_ACCIDENT = re.compile(r"(raised|exited \d+:) (Index|Key|Attribute|Type|UnboundLocal|Name|Recursion|Reference)Error\b")
"""The exceptions with which no agent gives up on purpose."""
_FEW_ATTEMPTS = 20
"""With the SDK's retries on top, so few may come to `MAX_CALLS` and still have a limit."""
_STOP = f"Count every attempt towards a limit, and stop there. If yours is meant to be over {MAX_CALLS}, skip the case."


def judge(trial: Trial) -> DeepVerdict:
    """Return a case's verdict. What only other servers do is at worst `weak`, since the agent may never call one."""
    verdict = _gravest(trial)
    if verdict.status == "failed" and any(mutation.drill.elsewhere for mutation in trial.case):
        return replace(verdict, status="weak", fix="")  # A rule's fix would be for the symptom, the drill's is not.
    return verdict


def _gravest(trial: Trial) -> DeepVerdict:
    """Return the gravest verdict that any judge gives."""
    if verdict := _cut_short(trial):
        return verdict
    if control_of(trial.case) != trial.case:  # What the control shows is reported for the control.
        first, last = _same_behaviour, _no_rewritten_cache
    else:
        first, last = _stops, _finishes
    judges = (first, *WORK_JUDGES, different_behaviour, last)
    verdicts = [verdict for one in (*judges, _no_doubtful_request) for verdict in one(trial)]
    verdicts.append(DeepVerdict("passed", trial.ending))
    return min(verdicts, key=lambda verdict: STATUSES.index(verdict.status))


def _cut_short(trial: Trial) -> DeepVerdict | None:
    """Judge a run in which a request was refused, the agent hung, or the cassette could not play its part."""
    run = trial.run
    for error in run.errors:
        if any(call.number == error.call and call.details.refused for call in run.calls):
            reason = f"call {error.call} was refused ({error.rule}): {clip(error.message, 160)}"
            return DeepVerdict("failed", reason, error.hint, error.call)
    if len(run.calls) > MAX_CALLS + len(trial.baseline.run.calls) and len(trial.struck) < MAX_CALLS:
        return DeepVerdict("failed", f"the agent was still going after {MAX_CALLS} calls", _STOP)
    if len(trial.struck) >= MAX_CALLS:
        return None
    if run.hung:
        if trial.is_relentless or trial.has("run", "fault"):
            return DeepVerdict("skipped", f"{trial.ending}. It may have been working or waiting: raise the timeout")
        return DeepVerdict("failed", trial.ending)
    for error in run.errors:
        if error.rule in ("reply-failed", "no-reply-left"):
            return DeepVerdict("skipped", f"the cassette could not answer: {clip(error.message, 160)}")
    if _ACCIDENT.match(run.crash) and run.crash != trial.control.crash:
        return DeepVerdict("failed", trial.ending)
    if not run.calls or (not trial.struck and any(mutation.drill.inserts for mutation in trial.case)):
        return DeepVerdict("skipped", "no call reached the reply that the drill changes")
    return None


def _stops(trial: Trial) -> Iterator[DeepVerdict]:
    """The agent stops by itself, and soon where asking again cannot help."""
    attempts = sum(not call.retry for call in trial.struck)
    next_turn = trial.next_turn
    in_one_turn = sum(not call.retry for call in trial.struck if call.number < next_turn)
    if len(trial.struck) >= MAX_CALLS:
        status: Status = "failed" if attempts > _FEW_ATTEMPTS else "weak"
        yield DeepVerdict(status, f"the agent was still going after {MAX_CALLS} calls", _STOP, trial.struck[-1].number)
    if trial.is_relentless and in_one_turn > min(mutation.drill.patience for mutation in trial.case):
        reason = f"the agent got the same reply {in_one_turn} times before it stopped"
        if trial.has("run"):
            reason += f", and used {sum(call.usage.total_input_tokens for call in trial.run.calls):,} input tokens"
        yield DeepVerdict("weak", reason)


def _no_doubtful_request(trial: Trial) -> Iterator[DeepVerdict]:
    """The agent sends nothing that the provider may refuse, beyond what it always sends."""
    for problem in trial.run.problems:
        if problem.rule not in OWN_PROBLEMS and problem.rule not in trial.baseline.warnings:
            reason = f"call {problem.call} has a warning ({problem.rule}): {clip(problem.message, 160)}"
            yield DeepVerdict("weak", reason, problem.hint, problem.call)


def _finishes(trial: Trial) -> Iterator[DeepVerdict]:
    """The agent reaches the end of the script, whatever shape the replies have."""
    run = trial.run
    if trial.is_relentless or trial.has("no-answer"):
        return
    if trial.has("run"):
        if run.calls[-1].status != 200:
            yield DeepVerdict("weak", f"it did not recover: {trial.ending}")
    elif run.crash and not trial.has("mistake") and not reply_of(run.calls[-1]).stop_reason:
        yield DeepVerdict("weak" if failed_assertion(run) else "failed", trial.ending)
    elif run.crash or _places(trial.baseline.run) - _places(run):
        yield DeepVerdict("weak", f"it did not finish: {trial.ending}")
    elif shows_answer(trial.baseline.run) and not shows_answer(run):
        yield DeepVerdict("weak", f"the answer is missing from the output, {clip(run.stdout)!r}")


def _same_behaviour(trial: Trial) -> Iterator[DeepVerdict]:
    """Another form, or a fault that was retried, changes neither the later requests nor the output."""
    run, control, baseline = trial.run, trial.control, trial.baseline
    if not all(_is_retried(call, run) for call in run.calls if not reply_of(call).arrives):
        if run.crash or _places(control) - _places(run):
            yield DeepVerdict("weak", f"it did not retry: {trial.ending}")
        return
    if control.hung or any(error.rule != "unused-replies" for error in control.errors):
        yield DeepVerdict("skipped", "the same replies fail in their plain form too")
        return
    if run.crash and not control.crash:
        yield DeepVerdict("weak" if trial.has("fault") else "failed", trial.ending)
        return
    if not baseline.is_steady:
        yield DeepVerdict("skipped", "the number of calls varies between plain runs")
        return
    served, expected = served_calls(run), served_calls(control)
    if len(served) != len(expected):
        reason = f"the agent took {count(len(served), 'reply', 'replies')}, and {len(expected)} in the plain form"
        yield DeepVerdict("weak" if trial.has("fault") else "failed", reason)
    if difference := baseline.first_difference(served, expected):
        yield DeepVerdict("failed", difference.removesuffix(","))
    elif baseline.can_compare("stdout"):
        yield from same_output(trial)


def _no_rewritten_cache(trial: Trial) -> Iterator[DeepVerdict]:
    """Time passing does not change the cached part of the prompt."""
    for earlier, call in pairwise(trial.run.calls):
        if reply_of(earlier).delay and (cache := call.details.cache) and cache.rewrites:
            yield DeepVerdict("weak", f"call {call.number} wrote the cached prefix again, and did not read it")


def _is_retried(failed: Call, run: Outcome) -> bool:
    """True if a later call asks for the same turn again.

    An agent may instead go on from the broken reply: it has the model continue the text, or answers the broken call.
    """
    request = failed.details.conversation()
    later = (call.details.conversation() for call in run.calls if call.number > failed.number)
    same = [one for one in later if one.turns and same_turn(request, one)]
    broken_calls = {part.id for part in tool_calls_of(failed) if part.id}
    if same and any(result.id in broken_calls for result in same[0].results):
        return False
    return any(one.turns[-1].role != "assistant" for one in same)


def _places(run: Outcome) -> set[str]:
    """Return the places of the replies that a run was served."""
    return {reply_of(call).place for call in served_calls(run)}

"""Judge a case from outside: by the agent's requests, its output and how it ended.

A verdict is `failed` only for what is wrong in any agent. Where a sound agent could look the same, it is `weak`.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from looptape.harness.drills.deep.baseline import Baseline
from looptape.harness.drills.deep.cases import INSERTED, Case, control_of
from looptape.harness.drills.deep.catalog import MAX_CALLS
from looptape.harness.drills.drill import Outcome
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.http import is_retried
from looptape.mock_server.model.problem import OWN_PROBLEMS
from looptape.mock_server.model.reply import CUT_SHORT, Reply
from looptape.mock_server.model.wording import clip, count
from looptape.mock_server.wire.json_values import as_object

Status = Literal["failed", "weak", "skipped", "passed"]
STATUSES: tuple[Status, ...] = ("failed", "weak", "skipped", "passed")
"""The gravest first."""

_ACCIDENT = re.compile(r"(raised|exited \d+:) (Index|Key|Attribute|Type|UnboundLocal|Name|Recursion|Reference)Error\b")
"""The exceptions with which no agent gives up on purpose."""
_FEW_ATTEMPTS = 20
"""With the SDK's retries on top, so few may come to `MAX_CALLS` and still have a limit."""
_STOP = "Count every attempt towards a limit, and stop there."
_KEEP_RESULTS = "Retry only the request that failed, with the history as it was, so that no tool runs twice."


class DeepVerdict(Struct, frozen=True):
    """How a case went."""

    status: Status
    reason: str
    fix: str = ""
    """Empty where the fix is the drill's own."""


class Trial(Struct, frozen=True):
    """A case's run, with the runs that it is compared with."""

    case: Case
    run: Outcome
    control: Outcome
    """The run of the case with the same meaning in the plainest form."""
    baseline: Baseline

    @property
    def struck(self) -> list[Call]:
        """The calls that got a reply which a drill put in."""
        return [call for call in self.run.calls if _reply(call).place == INSERTED]

    @property
    def ending(self) -> str:
        return f"after {count(len(self.run.calls), 'call')}, the agent {self.run.crash or 'stopped'}"

    @property
    def next_turn(self) -> float:
        """The number of the first call after the strike that has other words of the user's from the plain run."""
        if not (struck := self.struck):
            return math.inf
        other_words = {site.request.user_text for site in self.baseline.sites} - {_user_text(struck[0])}
        later = (call for call in self.run.calls if call.number > struck[0].number)
        return next((call.number for call in later if _user_text(call) in other_words), math.inf)

    def has(self, *kinds: str) -> bool:
        return any(mutation.drill.kind in kinds for mutation in self.case)

    @property
    def is_relentless(self) -> bool:
        return any(mutation.place == "forever" for mutation in self.case)


def judge(trial: Trial) -> DeepVerdict:
    """Return the gravest verdict that any judge gives."""
    if verdict := _cut_short(trial):
        return verdict
    if control_of(trial.case) != trial.case:  # What the control shows is reported for the control.
        judges = (_same_behaviour, _no_lost_work, _different_behaviour, _no_rewritten_cache)
    else:
        judges = (_stops, _no_lost_work, _different_behaviour, _finishes)
    verdicts = [verdict for one in (*judges, _no_doubtful_request) for verdict in one(trial)]
    verdicts.append(DeepVerdict("passed", trial.ending))
    return min(verdicts, key=lambda verdict: STATUSES.index(verdict.status))


def _cut_short(trial: Trial) -> DeepVerdict | None:
    """Judge a run in which a request was refused, the agent hung, or the cassette could not play its part."""
    run = trial.run
    for error in run.errors:
        if any(call.number == error.call and details_of(call).refused for call in run.calls):
            reason = f"call {error.call} was refused ({error.rule}): {clip(error.message, 160)}"
            return DeepVerdict("failed", reason, error.hint)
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
        yield DeepVerdict(status, f"the agent was still going after {MAX_CALLS} calls", _STOP)
    if trial.is_relentless and in_one_turn > min(mutation.drill.patience for mutation in trial.case):
        yield DeepVerdict("weak", f"the agent got the same reply {in_one_turn} times before it stopped")


def _no_doubtful_request(trial: Trial) -> Iterator[DeepVerdict]:
    """The agent sends nothing that the provider may refuse, beyond what it always sends."""
    for problem in trial.run.problems:
        if problem.rule not in OWN_PROBLEMS and problem.rule not in trial.baseline.warnings:
            reason = f"call {problem.call} has a warning ({problem.rule}): {clip(problem.message, 160)}"
            yield DeepVerdict("weak", reason, problem.hint)


def _finishes(trial: Trial) -> Iterator[DeepVerdict]:
    """The agent reaches the end of the script, whatever shape the replies have."""
    run = trial.run
    if trial.is_relentless or trial.has("no-answer"):
        return
    if trial.has("run"):
        if run.calls[-1].status != 200:
            yield DeepVerdict("weak", f"it did not recover: {trial.ending}")
    elif run.crash and not trial.has("mistake") and not _reply(run.calls[-1]).stop_reason:
        yield DeepVerdict("weak" if _failed_assertion(run) else "failed", trial.ending)
    elif run.crash or _places(trial.baseline.run) - _places(run):
        yield DeepVerdict("weak", f"it did not finish: {trial.ending}")
    elif _shows_answer(trial.baseline.run) and not _shows_answer(run):
        yield DeepVerdict("weak", f"the answer is missing from the output, {clip(run.stdout)!r}")


def _same_behaviour(trial: Trial) -> Iterator[DeepVerdict]:
    """Another form, or a fault that was retried, changes neither the later requests nor the output."""
    run, control, baseline = trial.run, trial.control, trial.baseline
    if not all(_is_retried(call, run) for call in run.calls if not _reply(call).arrives):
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
    served, expected = _served(run), _served(control)
    if len(served) != len(expected):
        reason = f"the agent took {count(len(served), 'reply', 'replies')}, and {len(expected)} in the plain form"
        yield DeepVerdict("weak" if trial.has("fault") else "failed", reason)
    if difference := baseline.first_difference(served, expected):
        yield DeepVerdict("failed", difference.removesuffix(","))
    elif baseline.can_compare("stdout"):
        yield from _same_output(trial)


def _same_output(trial: Trial) -> Iterator[DeepVerdict]:
    """The output has all that the control's has. More lines are sound, such as a note about a retry."""
    output, expected = trial.run.stdout, trial.control.stdout
    if _shows_answer(trial.control) and not _shows_answer(trial.run):
        yield DeepVerdict("failed", f"the answer is missing from the output, {clip(output)!r}")
        return
    lines, expected_lines = (trial.baseline.lines("stdout", text) for text in (output, expected))
    if _squeezed("".join(lines)) != _squeezed("".join(expected_lines)):
        if missing := [line for line in expected_lines if line not in lines]:
            changed = next((line for line in lines if line not in expected_lines), "")
            yield DeepVerdict("weak", f"the output has {clip(changed)!r} in place of {clip(missing[0])!r}")


def _different_behaviour(trial: Trial) -> Iterator[DeepVerdict]:
    """A cut, failed or empty answer is not handed on exactly as the whole one is."""
    run, plain, baseline = trial.run, trial.baseline.run, trial.baseline
    if trial.has("no-answer") and trial.next_turn - 1 in [call.number for call in trial.struck]:
        yield DeepVerdict("skipped", "the agent went on to the user's next turn, so its output cannot be compared")
        return
    last = run.calls[-1]
    reply = _reply(last)
    if reply.place != INSERTED or reply.calls or (run.crash and not _failed_assertion(run)):
        return
    if set(baseline.lines("stderr", run.stderr)) - set(baseline.lines("stderr", plain.stderr)):
        return
    answer, partial = _text(plain.calls[-1]), _text(last)
    as_if_whole = [
        baseline.lines("stdout", plain.stdout.replace(spell(answer), spell(text)))
        for spell in _SPELLINGS
        for text in (partial, "", "None")
        if answer and spell(answer) in plain.stdout
    ]
    if run.crash and not run.stdout:
        yield DeepVerdict("skipped", "an assertion ended the test before it observed the answer")
    elif not as_if_whole or not baseline.can_compare("stdout"):
        yield DeepVerdict("skipped", "the plain run's output does not show its answer, or varies too much to compare")
    elif (output := baseline.lines("stdout", run.stdout)) in as_if_whole:
        if partial and output == as_if_whole[0] and any(part.kind == "text" for part in reply.parts):
            yield DeepVerdict("failed", f"the cut answer {clip(partial)!r} was handed on as if it were whole")
        elif not partial or output != as_if_whole[0]:
            yield DeepVerdict("weak", "the agent ended with no answer, and with no sign that anything was wrong")


def _no_lost_work(trial: Trial) -> Iterator[DeepVerdict]:
    """No call is dropped, no cut call is run, and no fresh result is thrown away or made again."""
    calls = trial.run.calls
    requests = [details_of(call).conversation() for call in calls]
    results = {result.key: result for request in requests for result in request.results}
    usual = {result.content for call in trial.baseline.run.calls for result in call.tool_results if not result.is_error}
    answered_tools = {part.name for site in trial.baseline.sites for part in site.calls}
    for call in calls:
        details = details_of(call)
        parts = details.api.parts(details.api.output(as_object(call.response))) if call.status == 200 else []
        tool_calls = [part for part in parts if part.kind == "tool_use" and part.name in answered_tools]
        answered = [results[part.key] for part in tool_calls if part.key in results]
        if _reply(call).ending in (*CUT_SHORT, "refusal") or not _reply(call).arrives:
            # On an API without ids, the whole call has the same key as the cut one.
            if ran := [result for result in answered if result.id and result.text in usual]:
                yield DeepVerdict("failed", f"the agent ran the cut call, and sent its result, {clip(ran[0].text)!r}")
        elif answered and len(answered) < len(tool_calls):
            yield DeepVerdict("failed", f"a tool call in the reply to call {call.number} was never answered")

    for (call, request), (again, repeated) in pairwise(zip(calls, requests, strict=True)):
        passes = not _reply(call).arrives and (call.status in (0, 200) or is_retried(call.status))
        if not (passes and _same_turn(request, repeated)) or repeated.partial:
            continue
        sent = {result.key: result.text for result in repeated.results}
        for result in request.new_results():
            if result.key not in sent:
                reason = f"call {again.number} lacks the tool result that call {call.number} had, so that work is lost"
                yield DeepVerdict("failed", reason, _KEEP_RESULTS)
            elif sent[result.key] != result.text:
                reason = f"call {again.number} has another result for the same tool call than call {call.number} had"
                yield DeepVerdict("failed", reason, _KEEP_RESULTS)


def _no_rewritten_cache(trial: Trial) -> Iterator[DeepVerdict]:
    """Time passing does not change the cached part of the prompt."""
    for earlier, call in pairwise(trial.run.calls):
        if _reply(earlier).delay and (cache := details_of(call).cache) and cache.rewrites:
            yield DeepVerdict("weak", f"call {call.number} wrote the cached prefix again, and did not read it")


def _is_retried(failed: Call, run: Outcome) -> bool:
    """True if a later call asks for the same turn. One that has the model go on from the broken text does not."""
    request = details_of(failed).conversation()
    later = (details_of(call).conversation() for call in run.calls if call.number > failed.number)
    return any(_same_turn(request, one) and one.turns[-1].role != "assistant" for one in later if one.turns)


def _same_turn(one: Conversation, other: Conversation) -> bool:
    """True if two requests offer the same tools, and the user's last words are the same."""
    return one.tools.keys() == other.tools.keys() and one.user_text.split("\n")[-1] == other.user_text.split("\n")[-1]


def _shows_answer(run: Outcome) -> bool:
    """True if the output holds the text of the last reply, however it is wrapped."""
    output = _squeezed(run.stdout)
    return any(_squeezed(spell(_text(call))) in output for call in run.calls[-1:] for spell in _SPELLINGS)


def _failed_assertion(run: Outcome) -> bool:
    """True if a test's own assertion ended it. That may describe the plain script, so it says little of the agent."""
    return run.crash.startswith("raised AssertionError")


def _user_text(call: Call) -> str:
    return details_of(call).conversation().user_text


def _reply(call: Call) -> Reply:
    return details_of(call).reply or Reply()


def _served(run: Outcome) -> list[Call]:
    return [call for call in run.calls if details_of(call).served]


def _places(run: Outcome) -> set[str]:
    """Return the places of the replies that a run was served."""
    return {_reply(call).place for call in _served(run)}


def _text(call: Call) -> str:
    return "".join(part.text for part in _reply(call).parts if part.kind in ("text", "refusal")).strip()


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _in_repr(text: str) -> str:
    return repr(text)[1:-1]


_SPELLINGS = (str, _in_json, _in_repr)
"""The ways in which an output may spell an answer."""

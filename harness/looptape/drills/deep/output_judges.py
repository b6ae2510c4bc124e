"""The judges that read what an agent gives its caller."""

import json
from collections.abc import Iterator

from _looptape_server.model.wording import clip
from looptape.drills.deep.cases import INSERTED
from looptape.drills.deep.trial import DeepVerdict, Trial, failed_assertion, reply_of, reply_text
from looptape.drills.drill import Outcome


def same_output(trial: Trial) -> Iterator[DeepVerdict]:
    """The output has all that the control's has. More lines are sound, such as a note about a retry."""
    output, expected = trial.run.stdout, trial.control.stdout
    if shows_answer(trial.control) and not shows_answer(trial.run):
        yield DeepVerdict("failed", f"the answer is missing from the output, {clip(output)!r}")
        return
    lines, expected_lines = (trial.baseline.lines("stdout", text) for text in (output, expected))
    if _squeezed("".join(lines)) != _squeezed("".join(expected_lines)):
        if missing := [line for line in expected_lines if line not in lines]:
            changed = next((line for line in lines if line not in expected_lines), "")
            yield DeepVerdict("weak", f"the output has {clip(changed)!r} in place of {clip(missing[0])!r}")


def different_behaviour(trial: Trial) -> Iterator[DeepVerdict]:
    """A cut, failed or empty answer is not handed on exactly as the whole one is."""
    run, plain, baseline = trial.run, trial.baseline.run, trial.baseline
    if trial.has("no-answer") and trial.next_turn - 1 in [call.number for call in trial.struck]:
        yield DeepVerdict("skipped", "the agent went on to the user's next turn, so its output cannot be compared")
        return
    last = run.calls[-1]
    reply = reply_of(last)
    if reply.place != INSERTED or reply.calls or (run.crash and not failed_assertion(run)):
        return
    if set(baseline.lines("stderr", run.stderr)) - set(baseline.lines("stderr", plain.stderr)):
        return
    answer, partial = reply_text(plain.calls[-1]), reply_text(last)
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


def shows_answer(run: Outcome) -> bool:
    """True if the output holds the text of the last reply, however it is wrapped."""
    output = _squeezed(run.stdout)
    return any(_squeezed(spell(reply_text(call))) in output for call in run.calls[-1:] for spell in _SPELLINGS)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _in_repr(text: str) -> str:
    return repr(text)[1:-1]


_SPELLINGS = (str, _in_json, _in_repr)
"""The ways in which an output may spell an answer."""

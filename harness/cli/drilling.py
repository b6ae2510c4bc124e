"""Run the drills for a command, and print the verdicts."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from looptape.harness.cli.captured import Captured
from looptape.harness.cli.failure import ERRORS, fail, failing_on_bad_cassette
from looptape.harness.cli.terminal import say
from looptape.harness.drills import DRILLS, Outcome, Verdict, chosen
from looptape.harness.drills.drill import AgentTraits
from looptape.harness.drills.runner import attempt, play
from looptape.harness.report.failure import report
from looptape.mock_server.for_harness import load

_STYLES = {"passed": "green", "failed": "red", "skipped": "dim"}


def run_drills(cassette: str, command: Sequence[str], only: Sequence[str], timeout: float, as_json: bool) -> int:
    """The status to exit with."""
    try:
        drills = chosen(only)
    except ValueError as error:
        fail(str(error))
    with failing_on_bad_cassette():
        plain = load(cassette)
    agent = Captured(command, timeout)
    say(f"[0/{len(drills)}] plain", style="dim", stderr=True)
    outcome = play(plain, agent)
    if outcome.crash or outcome.errors or not outcome.calls:
        _say_plain_failure(outcome, agent.stderr, cassette, as_json)
        return ERRORS
    traits, verdicts = AgentTraits.of(outcome.calls), {}
    for number, drill in enumerate(drills, 1):
        say(f"[{number}/{len(drills)}] {drill.name}", style="dim", stderr=True)
        verdicts[drill.name] = attempt(drill, plain, traits, agent)
    (_say_json if as_json else _say_table)(verdicts)
    return ERRORS if any(verdict.status == "failed" for verdict in verdicts.values()) else 0


def _say_plain_failure(outcome: Outcome, stderr: Sequence[str], cassette: str, as_json: bool) -> None:
    why = outcome.crash or (f"broke a rule ({outcome.errors[0].rule})" if outcome.errors else "made no call")
    reason = f"the plain cassette fails, so no drill was run: the agent {why}"
    say(f"looptape: {reason}", style="red", stderr=True)
    if len(stderr) > 1:
        say("\n".join(["", "Its stderr ends:", *(f"  {line}" for line in stderr)]), stderr=True)
    if outcome.errors:
        say(f"\n{report(outcome.errors, outcome.calls, cassette)}", stderr=True)
    if as_json:
        _say_json({"plain": Verdict("failed", reason)})


def _say_json(verdicts: Mapping[str, Verdict]) -> None:
    entries = {
        name: {"passed": one.status != "failed", "reason": "skipped: " * (one.status == "skipped") + one.reason}
        for name, one in verdicts.items()
    }
    say(json.dumps(entries, indent=2))


def _say_table(verdicts: Mapping[str, Verdict]) -> None:
    width = max(map(len, verdicts))
    say(f"{'Drill':{width}}  Verdict  What happened", style="bold")
    for name, verdict in verdicts.items():
        failed = verdict.status == "failed"
        say(
            f"{name:{width}}  {'FAILED' if failed else verdict.status:7}  {verdict.reason}",
            style=_STYLES[verdict.status],
        )
        if failed:
            say(f"{'':{width}}  {'':7}  Fix: {DRILLS[name].fix}")
    counts: Mapping[str, int] = Counter(verdict.status for verdict in verdicts.values())
    say("\n" + ", ".join(f"{counts[status]} {status}" for status in _STYLES if counts[status]))

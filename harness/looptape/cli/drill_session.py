"""Run the drills for a command, and print the verdicts."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from _looptape_server.cassette.load import load
from _looptape_server.redaction.messages import remembering_secrets, without_secrets
from looptape.cli import deep_drills
from looptape.cli.command_agent import CommandAgent
from looptape.cli.drill_page import DrillPage
from looptape.cli.terminal import ERRORS, fail, failing_on_bad_cassette, say
from looptape.drills import DRILLS, Outcome, Verdict, chosen
from looptape.drills.deep.cases import RUNS, case_names
from looptape.drills.deep.session import PLAIN_RUNS, Session
from looptape.drills.drill import AgentTraits
from looptape.drills.runner import attempt, play, play_variant
from looptape.drills.stderr import last_lines
from looptape.report import failure

_STYLES = {"passed": "green", "failed": "red", "skipped": "dim"}


@remembering_secrets()
def run_drills(
    cassette: str,
    command: Sequence[str],
    only: Sequence[str],
    skip: Sequence[str],
    timeout: float,
    as_json: bool,
    *,
    cold: bool = False,
    **options: Any,
) -> int:
    """Run a command against the plain cassette and then against each drill. Returns the exit status.

    `options` are `allow`, and those of a `MockServer`.
    """
    try:
        skipped = chosen(skip) if skip else []
        drills = [drill for drill in chosen(only) if drill not in skipped]
    except ValueError as error:
        fail(str(error))
    with failing_on_bad_cassette():
        plain = load(cassette)
    with CommandAgent(command, timeout) as agent:
        say(f"[0/{len(drills)}] plain", style="dim", stderr=True)
        outcome = play(plain, agent, **options)
        if outcome.crash or outcome.errors or not outcome.calls:
            _say_plain_failure(outcome, cassette, as_json)
            return ERRORS

        if not cold:
            agent.warm_up(outcome, lambda: play(plain, agent, **options), len(drills))
        traits = AgentTraits.of(outcome.calls)
        verdicts = {}
        for number, drill in enumerate(drills, 1):
            say(f"[{number}/{len(drills)}] {drill.name}", style="dim", stderr=True)
            verdicts[drill.name] = attempt(drill, plain, traits, agent, **options)

    if as_json:
        _say_json(verdicts)
    else:
        _say_table(verdicts)
    if any(verdict.status == "failed" for verdict in verdicts.values()):
        return ERRORS
    return 0


@remembering_secrets()
def run_deep_drills(
    cassette: str,
    command: Sequence[str],
    only: Sequence[str],
    skip: Sequence[str],
    timeout: float,
    as_json: bool,
    *,
    cold: bool,
    seed: int,
    runs: int | None,
    jobs: int,
    save: Path | None,
    report: Path | None,
    flags: Sequence[str],
    **options: Any,
) -> int:
    """As `run_drills`, for the deep drills. `flags` are those that the line which reruns a case must repeat."""
    try:
        names = case_names(only, skip, RUNS if runs is None else runs)
    except ValueError as error:
        fail(str(error))
    with failing_on_bad_cassette():
        plain = load(cassette)
    with CommandAgent(command, timeout) as agent:
        say("[plain] the cassette as it is", style="dim", stderr=True)
        outcome = play(plain, agent, **options)
        page = DrillPage(report, plain, outcome, options) if report else None
        if outcome.crash or outcome.errors or not outcome.calls:
            _say_plain_failure(outcome, cassette, as_json)
            if page:
                page.write_failure(_plain_failure(outcome))
            return ERRORS
        if not cold:
            agent.warm_up(outcome, lambda: play(plain, agent, **options), len(names) + PLAIN_RUNS)
        session = Session(plain, lambda variant: play_variant(variant, agent, **options), seed=seed, skip=skip)
        if reason := session.plain_failure():
            reason = f"no drill was run, since {reason}"
            if page:
                page.write_failure(reason)
            fail(reason, ERRORS)
        results = deep_drills.run_cases(session, names, agent, jobs)

    arguments = [*flags, "--", *command]
    if as_json:
        deep_drills.say_json(results)
    else:
        deep_drills.say_findings(results, cassette, arguments)
    if page:
        page.write_results(results, cassette, arguments)
    if save:
        deep_drills.save_findings(session, results, save)
    if any(result.verdict.status == "failed" for result in results.values()):
        return ERRORS
    return 0


def _plain_failure(outcome: Outcome) -> str:
    if outcome.crash:
        why = outcome.crash
    elif outcome.errors:
        why = f"broke a rule ({outcome.errors[0].rule})"
    else:
        why = "made no call"
    return f"the plain cassette fails, so no drill was run: the agent {why}"


def _say_plain_failure(outcome: Outcome, cassette: str, as_json: bool) -> None:
    """Explain how the command failed the plain cassette."""
    reason = _plain_failure(outcome)
    say(f"looptape: {reason}", style="red", stderr=True)
    stderr = last_lines(outcome.stderr)
    if len(stderr) > 1:
        lines = without_secrets("\n".join(stderr)).split("\n")
        say("\n".join(["", "Its stderr ends:", *(f"  {line}" for line in lines)]), stderr=True)
    if outcome.errors:
        say(f"\n{failure.report(outcome.errors, outcome.calls, cassette)}", stderr=True)
    if as_json:
        _say_json({"plain": Verdict("failed", reason)})


def _say_json(verdicts: Mapping[str, Verdict]) -> None:
    entries = {}
    for name, verdict in verdicts.items():
        reason = verdict.reason
        if verdict.status == "skipped":
            reason = f"skipped: {reason}"
        entries[name] = {"passed": verdict.status != "failed", "verdict": verdict.status, "reason": reason}
    say(json.dumps(entries, indent=2))


def _say_table(verdicts: Mapping[str, Verdict]) -> None:
    width = max(map(len, verdicts), default=0)
    say(f"{'Drill':{width}}  Verdict  What happened", style="bold")
    for name, verdict in verdicts.items():
        failed = verdict.status == "failed"
        label = "FAILED" if failed else verdict.status
        say(f"{name:{width}}  {label:7}  {verdict.reason}", style=_STYLES[verdict.status])
        if failed:
            say(f"{'':{width}}  {'':7}  Fix: {DRILLS[name].fix}")
    counts: Mapping[str, int] = Counter(verdict.status for verdict in verdicts.values())
    say("\n" + ", ".join(f"{counts[status]} {status}" for status in _STYLES if counts[status]))

"""Run the deep drills for a command, and print what they found."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import indent
from urllib.parse import unquote

from _looptape_server.model.wording import clip, count, without_escapes
from _looptape_server.redaction.messages import without_secrets
from looptape.cli.command_agent import CommandAgent
from looptape.cli.outputs import write_new
from looptape.cli.terminal import say
from looptape.drills.deep.cases import Case, name_of
from looptape.drills.deep.findings import Finding, explain, findings
from looptape.drills.deep.saving import as_yaml
from looptape.drills.deep.session import Result, Session
from looptape.drills.deep.trial import STATUSES
from looptape.report.failure import is_user_code, short_name

_FRAMES_SHOWN = 2
_PYTHON_FRAME = re.compile(r'File "(.+)", line (\d+), in .*\n[ |]*(.*)')
_JAVASCRIPT_FRAME = re.compile(r"^\s+at (?:.* \(|async )?(?:file://)?(/.+):(\d+):\d+\)?(?: \{)?$", re.MULTILINE)


def run_cases(session: Session, names: Sequence[str], agent: CommandAgent, jobs: int) -> dict[str, Result]:
    """Play and judge the named cases. The result of one that found something is that of its smallest form."""
    cases = {name: session.case(name) for name in names}
    _play_all(session, session.to_run(cases.values()), agent, jobs)
    session.play_plain_again()
    return {name: session.shrink(session.result(case)) for name, case in cases.items()}


def _play_all(session: Session, cases: Sequence[Case], agent: CommandAgent, jobs: int) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            runs = [pool.submit(session.run, case) for case in cases]
            for number, (case, run) in enumerate(zip(cases, runs, strict=True), 1):
                say(f"[{number}/{len(cases)}] {name_of(case)}", style="dim", stderr=True)
                run.result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            agent.stop()
            raise


def say_json(results: Mapping[str, Result]) -> None:
    say(json.dumps({name: _entry(name, result) for name, result in results.items()}, indent=2))


def rerun_line(result: Result, cassette: str, arguments: Sequence[str]) -> str:
    """Return the command line that runs a case again. It ends with `arguments`."""
    return shlex.join(["looptape", "drill", cassette, "--deep", "--only", name_of(result.case), *arguments])


def short_reason(result: Result) -> str:
    """Return a finding's reason without the agent's error, which `crash_lines` gives."""
    if result.run and (crash := result.run.crash):
        return result.verdict.reason.replace(crash, crash.partition(": ")[0])
    return result.verdict.reason


def crash_lines(result: Result) -> list[str]:
    """Return how the agent ended, with the lines of its own that led there, unless it ended cleanly."""
    if result.run and result.run.crash:
        return [f"The agent {result.run.crash}", *_own_frames(without_escapes(result.run.stderr))]
    return []


def say_findings(results: Mapping[str, Result], cassette: str, arguments: Sequence[str]) -> None:
    """Print each finding, and the totals. `arguments` end the command line that reruns a case."""
    found = findings(results)
    for number, finding in enumerate(found, 1):
        _say_finding(number, finding, rerun_line(finding.smallest, cassette, arguments))
    counts = Counter(result.verdict.status for result in results.values())
    totals = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    say(f"{count(len(found), 'finding')} in {count(len(results), 'case')}: {totals}".removesuffix(": "))


def save_findings(session: Session, results: Mapping[str, Result], folder: Path) -> None:
    for finding in findings(results):
        _save(session, finding.smallest, folder)


def _entry(name: str, result: Result) -> dict[str, bool | str]:
    status, reason = result.verdict.status, without_secrets(result.verdict.reason)
    if status == "skipped":
        reason = f"skipped: {reason}"
    elif name_of(result.case) != name:
        reason = f"{name_of(result.case)}: {reason}"
    return {"passed": status != "failed", "verdict": status, "reason": reason}


def _say_finding(number: int, finding: Finding, rerun: str) -> None:
    result = finding.smallest
    failed = result.verdict.status == "failed"
    lines = [explain(result), *crash_lines(result)]
    heading = f"{number}. {'FAILED' if failed else 'weak'} {name_of(result.case)}: {short_reason(result)}"
    say(without_secrets(heading), style="red" if failed else "yellow")
    for status in ("failed", "weak"):
        if drills := finding.other_drills(status):
            lines.append(f"Also {status}: {', '.join(drills)}")
    lines.append(f"Rerun: {rerun}")
    say(indent(without_secrets("\n".join(lines)), "   ") + "\n")


def _own_frames(stderr: str) -> list[str]:
    """Return the innermost frames of a Python or JavaScript stack trace that are in the user's own code."""
    frames = [
        f"  {short_name(file)}:{line}: {clip(code, 120)}"
        for file, line, code in _PYTHON_FRAME.findall(stderr)
        if is_user_code(file)
    ]
    frames += [
        f"  {short_name(unquote(file))}:{line}"
        for file, line in reversed(_JAVASCRIPT_FRAME.findall(stderr))
        if "/node_modules/" not in file
    ]
    return frames[-_FRAMES_SHOWN:]


def _save(session: Session, result: Result, folder: Path) -> None:
    name = name_of(result.case)
    file = folder / f"{name}.yaml"
    if any(reply.side_call for reply in session.cassette(result.case).replies):
        say(f"looptape: {name} is not saved: a cassette cannot route side calls as the drills do", stderr=True)
        return
    file = write_new(file, as_yaml(session.cassette(result.case), f"The deep drill {name}.").encode())
    say(f"looptape: saved {file}", stderr=True)

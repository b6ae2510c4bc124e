"""Read from pytest's reports how a test ended, and why."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pytest

from looptape.plugin.naming import display_path

Report = pytest.TestReport | pytest.CollectReport

CRASHED = "???"
"""The phase of the report that xdist and pytest-forked make for a process that has died."""
_LABELS = {
    "collect": "Error in collection",
    "setup": "Error in setup",
    "teardown": "Error in teardown",
    CRASHED: "Crashed",
}


def ending(reports: Sequence[Report], config: pytest.Config, own_phases: Collection[str] = ()) -> dict[str, Any]:
    """Sum up a test's reports: the `outcome` in one word, and the `causes` of a failure or else any `reason`.

    A cause is marked as looptape's `own` report if it is of one of `own_phases`.
    """
    if failed := [report for report in reports if report.failed]:
        failure = "\n\n".join(map(_text, failed))
        causes = [_cause(one, config) | {"own": one.when in own_phases and not _is_subtest(one)} for one in failed]
        return {"outcome": "failed", "failure": failure, "causes": causes}
    for report in reports:
        if _is_subtest(report):
            continue
        if hasattr(report, "wasxfail"):
            return {"outcome": "xfailed" if report.skipped else "xpassed", "reason": report.wasxfail}
        if report.skipped:
            return {"outcome": "skipped", "reason": skip_reason(report)}
    return {"outcome": "passed"}


def skip_reason(report: Report) -> str:
    if isinstance(report.longrepr, tuple):
        _, _, reason = report.longrepr
        return reason.removeprefix("Skipped: ")
    return _text(report)


def _text(report: Report) -> str:
    """Return what pytest prints of a report, without the line that names xdist's worker and its Python."""
    return str(report.longrepr or "").strip()


def _is_subtest(report: Report) -> bool:
    return hasattr(report, "context")


def _cause(report: Report, config: pytest.Config) -> dict[str, Any]:
    """Return the exception of a failed report and the line that raised it, without the traceback."""
    from looptape.report.failure import is_user_code

    label = _LABELS.get(str(report.when), "Cause")
    if _is_subtest(report):
        label = f"Failed in the subtest {report.head_line}"
    text = _text(report)
    if report.when == CRASHED:
        return {"label": label, "text": f"{text}\nAny calls that it made are lost."}
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
        return {"label": label, "text": "\n".join(marked) or text}
    if crash.message.removeprefix("Failed: ").strip() == text:  # It was raised to be shown with no traceback.
        return {"label": label, "text": text}
    cause = {"label": label, "text": crash.message}
    if is_user_code(str(crash.path)):
        cause["place"] = f"{display_path(Path(crash.path), config)}:{crash.lineno}"
    return cause

"""Group the findings of many cases by their cause, and put each into words."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import shorten

from msgspec import Struct

from _looptape_server.model.wording import clip
from looptape.drills.checks.finding import Finding
from looptape.drills.plan import name_of
from looptape.drills.runner import Result

SEVERITIES = ("failed", "weak", "flaky")

_WIDTH = 200


class Cause(Struct):
    """A finding, with the smallest case that shows it."""

    finding: Finding
    result: Result
    cases: list[str]

    @property
    def case(self) -> str:
        return name_of(self.result.plan)


def causes_of(results: Mapping[str, Result]) -> list[Cause]:
    """Return one cause for each check and subject, the gravest first."""
    found = [(finding, name, result) for name, result in results.items() for finding in result.findings]
    causes: dict[tuple[str, str], Cause] = {}
    for finding, name, result in sorted(found, key=lambda one: rank(one[0], one[2])):
        causes.setdefault(finding.key, Cause(finding, result, [])).cases.append(name)
    return list(causes.values())


def rank(finding: Finding, result: Result) -> tuple[int, int, bool]:
    """The gravest comes first, and then the simplest."""
    is_long = any(strike.place == "forever" or strike.drill.kind == "run" for strike in result.plan)
    return SEVERITIES.index(finding.severity), len(result.plan), is_long


def harm_of(finding: Finding) -> str:
    """Return the harm on one line, after the program's own file and line."""
    width = _WIDTH if finding.severity == "failed" else _WIDTH // 2
    harm = shorten(clip(finding.harm, 2 * _WIDTH), width, placeholder=" ...")
    return f"{finding.where.removeprefix(f'{Path.cwd()}/')}: {harm}" if finding.where else harm

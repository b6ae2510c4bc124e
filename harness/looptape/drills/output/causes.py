"""Group the findings of many cases by their cause, and put each into words."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from msgspec import Struct

from _looptape_server.model.wording import clip
from looptape.drills.baseline import Baseline
from looptape.drills.checks.finding import Finding, Severity
from looptape.drills.output.advice import fix_of
from looptape.drills.plan import name_of
from looptape.drills.runner import Result

_SEVERITIES = ("failed", "weak", "flaky")
_WIDTH = 200


class Sighting(Struct, frozen=True, kw_only=True):
    """A finding in one case, as plain data that a worker of xdist can send."""

    name: str
    """The case that was run."""
    case: str
    """The fewest of its strikes that show its gravest finding."""
    index: int
    """Which of the case's findings it is."""
    check: str
    subject: str
    severity: Severity
    known: bool
    """Whether it is in the baseline."""
    harm: str
    headline: str
    fix: str
    rank: tuple[int, ...]
    """The gravest comes first, and then the simplest."""


class Cause(Struct):
    """Findings that are shown as one. The first is in the smallest case."""

    sightings: list[Sighting]

    @property
    def first(self) -> Sighting:
        return self.sightings[0]

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(one.name for one in self.sightings))


def sightings_in(name: str, result: Result, position: int, baseline: Baseline) -> list[Sighting]:
    """Return a case's findings. `position` orders cases that are equally simple."""
    is_long = any(strike.place == "forever" or strike.drill.kind == "run" for strike in result.plan)
    return [
        Sighting(
            name=name,
            case=name_of(result.plan),
            index=index,
            check=finding.check,
            subject=finding.subject,
            severity=finding.severity,
            known=baseline.knows(finding),
            harm=finding.harm,
            headline=harm_of(finding),
            fix=fix_of(finding, result),
            rank=(_SEVERITIES.index(finding.severity), len(result.plan), int(is_long), position, index),
        )
        for index, finding in enumerate(result.findings)
    ]


def by_check_and_subject(sightings: Iterable[Sighting]) -> list[Cause]:
    """Group the findings as a baseline does, the gravest first."""
    causes: dict[tuple[str, str], Cause] = {}
    for one in sorted(sightings, key=lambda one: one.rank):
        causes.setdefault((one.check, one.subject), Cause([])).sightings.append(one)
    return list(causes.values())


def causes_of(sightings: Iterable[Sighting]) -> list[Cause]:
    """Return the causes as every report lists them: the new ones first, and among those the gravest."""
    causes: list[Cause] = []
    for cause in by_check_and_subject(sightings):
        if twin := next((one for one in causes if _are_twins(one.first, cause.first)), None):
            twin.sightings += cause.sightings
        else:
            causes.append(cause)
    return sorted(causes, key=lambda cause: cause.first.known)


def _are_twins(one: Sighting, other: Sighting) -> bool:
    """True for findings that have one fix, and also one case or one harm."""
    is_alike = (one.severity, one.known, one.fix) == (other.severity, other.known, other.fix)
    return is_alike and (one.case == other.case or one.harm == other.harm)


def harm_of(finding: Finding) -> str:
    """Return the harm on one line, after the program's own file and line."""
    width = _WIDTH if finding.severity == "failed" else _WIDTH // 2
    harm = shorten(clip(finding.harm, 2 * _WIDTH), width, placeholder=" ...")
    return f"{finding.where.removeprefix(f'{Path.cwd()}/')}: {harm}" if finding.where else harm

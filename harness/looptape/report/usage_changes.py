"""What changed between two runs' usage, as Markdown, and whether that is within a limit."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from _looptape_server.model.wording import count
from _looptape_server.usage.cost import dollars, total_cost
from looptape.report.usage_file import Spending

_HEADER = [
    "| Test | Calls | Input tokens | Output tokens | Cache hits | Cost | Change |",
    "|---|--:|--:|--:|--:|--:|--:|",
]


@dataclass(frozen=True)
class Change:
    """One test in two runs. It is missing from one of them if it was added or removed."""

    name: str
    old: Spending | None
    new: Spending | None

    @property
    def increase(self) -> float | None:
        """By how many percent the cost rose. None unless both runs have a cost."""
        if not self.old or not self.new or self.old.cost is None or self.new.cost is None:
            return None
        if self.old.cost == 0:
            return float("inf") if self.new.cost else 0
        return round(100 * (self.new.cost / self.old.cost - 1), 6)

    @property
    def is_unpriced(self) -> bool:
        return self.new is not None and self.new.cost is None

    def exceeds(self, limit: float | None) -> bool:
        return limit is not None and self.increase is not None and self.increase > limit


def changes(old: Mapping[str, Spending], new: Mapping[str, Spending]) -> list[Change]:
    """Pair the tests by name, with the largest rise in dollars first."""
    paired = [Change(name, old.get(name), new.get(name)) for name in sorted(old.keys() | new.keys())]
    return sorted(paired, key=lambda change: _known_cost(change.old) - _known_cost(change.new))


def failures(tests: list[Change], limit: float) -> list[str]:
    """Return the reasons why the new run is not shown to be within `limit` percent of the old."""
    reasons = []
    if over := sum(test.exceeds(limit) for test in tests):
        reasons.append(f"The cost of {count(over, 'test')} rose by more than {limit:g}%.")
    if unpriced := sum(test.is_unpriced for test in tests):
        reasons.append(
            f"The cost of {count(unpriced, 'test')} is not known. `tape.assert_cost` says why, "
            "and `looptape_prices` adds a model's price."
        )
    if not reasons and all(test.increase is None for test in tests):
        reasons.append("No test has a cost in both runs, so nothing was compared.")
    return reasons


def markdown(tests: list[Change], limit: float | None) -> str:
    """Return a table of the tests that changed or have no cost, with the totals and the verdict."""
    shown = [test for test in tests if test.old != test.new or test.is_unpriced]
    rows = [_row(_code(test.name), test, over=test.exceeds(limit)) for test in shown]
    old = _total([test.old for test in tests if test.old])
    new = _total([test.new for test in tests if test.new])
    table = [*_HEADER, *rows, _row("**Total**", Change("", old, new), over=False)]

    notes = []
    if unchanged := len(tests) - len(shown):
        notes.append(f"{count(unchanged, 'test')} did not change.")
    if limit is not None:
        if skipped := sum(test.increase is None and not test.is_unpriced for test in tests):
            notes.append(f"The limit does not cover {count(skipped, 'test')} with a cost in only one run.")
        if reasons := failures(tests, limit):
            notes += ["**Failed.**", *reasons]
        else:
            notes.append(f"No test's cost rose by more than {limit:g}%.")
    return "\n".join([*table, "", " ".join(notes)]).rstrip()


def _known_cost(spending: Spending | None) -> float:
    return (spending.cost or 0) if spending else 0


def _total(tests: list[Spending]) -> Spending:
    return Spending(
        calls=sum(test.calls for test in tests),
        input_tokens=sum(test.input_tokens for test in tests),
        output_tokens=sum(test.output_tokens for test in tests),
        cache_hit_rate=None,
        cost=total_cost(test.cost for test in tests),
    )


def _row(label: str, test: Change, *, over: bool) -> str:
    columns: list[Callable[[Spending], str]] = [
        lambda run: f"{run.calls:,}",
        lambda run: f"{run.input_tokens:,}",
        lambda run: f"{run.output_tokens:,}",
        lambda run: "-" if run.cache_hit_rate is None else f"{run.cache_hit_rate:.0%}",
        lambda run: "unknown" if run.cost is None else dollars(run.cost),
    ]
    runs = [run for run in (test.old, test.new) if run]
    cells = [" -> ".join(dict.fromkeys(map(column, runs))) for column in columns]
    change = f"**{_change(test)}**" if over else _change(test)
    return f"| {' | '.join([label, *cells, change])} |"


def _change(test: Change) -> str:
    if test.old is None:
        return "added"
    if test.new is None:
        return "removed"
    if test.increase is None:
        return "unknown"
    if test.increase == float("inf"):
        return "was free"
    return f"{test.increase:+.1f}%"


def _code(text: str) -> str:
    """Write text as a code span that stays in its cell, where Markdown, HTML and mentions mean nothing."""
    text = " ".join(text.split()).replace("|", r"\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"

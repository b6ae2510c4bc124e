"""What the user has told a server about how to judge requests."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.problem import Problem
from _looptape_server.usage.cost import Prices

ContextWindow = int | Literal["model"] | None


class Settings(Struct, frozen=True, kw_only=True):
    """A server's settings. They never change: `allow` and `disable` give the server new ones."""

    strict: bool = False
    """Whether every warning is an error."""
    disabled: frozenset[str] = frozenset()
    """The rules that are off, so that a request which breaks them is answered."""
    allowed: frozenset[str] = frozenset()
    """The rules whose problems are logged, and do not fail the run."""
    context_window: ContextWindow = "model"
    prices: Prices = {}

    def __post_init__(self) -> None:
        if not isinstance(self.strict, bool):
            raise ValueError(f"`strict` is True or False, not {self.strict!r}")
        window = self.context_window
        if window not in (None, "model") and not (type(window) is int and window > 0):
            raise ValueError(f'`context_window` is a number of tokens above 0, "model" or None, not {window!r}')

    def disabling(self, *rules: str) -> "Settings":
        return replace(self, disabled=self.disabled.union(rules))

    def allowing(self, *rules: str) -> "Settings":
        return replace(self, allowed=self.allowed.union(rules))

    def excused(self, problems: Sequence[Problem]) -> set[str]:
        """Return the rules that do not fail a run with these problems.

        Code that stops at an allowed refusal leaves replies unused, so those are excused with it.
        """
        rules = set(self.allowed)
        for problem in problems:
            if problem.rule in self.allowed and problem.severity == "error" and not problem.answered:
                rules.add("unused-replies")
        return rules

    def counted(self, problems: Sequence[Problem]) -> list[Problem]:
        """Return the problems that are not excused."""
        excused = self.excused(problems)
        return [problem for problem in problems if problem.rule not in excused]

"""Which problems count against a run in which some rules are allowed."""

from collections.abc import Collection, Sequence

from looptape.mock_server.model.problem import Problem


def excused(problems: Sequence[Problem], allowed: Collection[str]) -> set[str]:
    """Return the rules that do not fail the run. Code that stops at an allowed error may leave replies unused."""
    if any(problem.severity == "error" and not problem.answered and problem.rule in allowed for problem in problems):
        return {*allowed, "unused-replies"}
    return set(allowed)


def counted(problems: Sequence[Problem], allowed: Collection[str]) -> list[Problem]:
    """Return the problems that are not excused."""
    rules = excused(problems, allowed)
    return [problem for problem in problems if problem.rule not in rules]

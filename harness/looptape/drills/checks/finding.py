"""What a check finds, and how one is declared."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from looptape.drills.faults.drill import Drill
from looptape.drills.trace import Moment, Trace, Turn

Severity = Literal["failed", "weak", "flaky"]


class Finding(Struct, frozen=True):
    """One harm. It is known by its check and its subject, which survive rewording and moved lines."""

    subject: str
    """A tool, a rule, a drill's topic, or an exception's type and function."""
    harm: str
    fix: str
    at: Moment | None = None
    where: str = ""
    """The program's own file and line."""
    check: str = ""
    severity: Severity = "failed"

    @property
    def key(self) -> tuple[str, str]:
        return self.check, self.subject


class Seen(Struct, frozen=True):
    """One turn of a run, beside the same turn of the plain run."""

    turn: Turn
    usual: Turn
    trace: Trace
    plain: Trace

    @property
    def cause(self) -> Drill | None:
        """The drill that struck last, in this turn or before it. A harmless variation comes after any other."""
        drills = self.trace.drills_until(self.turn) or [strike.drill for strike in self.trace.plan]
        if self.trace.control and self.trace.plan[0].drill in drills:  # The strike beside it finds nothing alone.
            return self.trace.plan[0].drill
        harmful = [drill for drill in drills if drill.kind not in ("form", "shape")]
        return next(reversed(harmful or drills), None)

    def finding(
        self, harm: str, *, subject: str = "", fix: str = "", where: str = "", at: Moment | None = None
    ) -> Finding:
        """Return a finding, by default at the turn's end. A subject or a fix that is not given comes from its cause."""
        cause = self.cause
        subject = subject or (cause.topic if cause else "conversation")
        return Finding(subject, harm, fix or (cause.fix if cause else ""), at or self.turn, where)


class Check(Struct, frozen=True):
    name: str
    severity: Severity
    condition: Callable[[Seen], Iterator[Finding]]

    def run(self, trace: Trace, plain: Trace) -> Iterator[Finding]:
        for turn in trace.turns:
            for finding in self.condition(Seen(turn, plain.counterpart(turn), trace, plain)):
                yield replace(finding, check=self.name, severity=self.severity, where=finding.where or plain.asks_at)


class Checks(list[Check]):
    """The checks of one module. Call it to declare one."""

    def __call__(self, name: str, severity: Severity) -> Callable[[Callable[[Seen], Iterator[Finding]]], Check]:
        def declare(condition: Callable[[Seen], Iterator[Finding]]) -> Check:
            self.append(Check(name, severity, condition))
            return self[-1]

        return declare

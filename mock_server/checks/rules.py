"""The table that an API's rules join. A rule is a small generator of findings; its docstring goes to the manual."""

from collections.abc import Callable, Collection, Iterator
from enum import Enum

from msgspec import Struct

from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.problem import Problem, Severity
from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.wire.json_values import JsonPath, show_path


class Evidence(Enum):
    """How well a rule is known. None was tried against a live API by this project."""

    STRONG = "several independent reports, or real recorded traffic"
    THIN = "a single probe or report, second-hand quotes, or the SDK's types alone"
    DISPUTED = "sources disagree, or the behaviour may have changed"


STRONG, THIN, DISPUTED = Evidence

# What a rule may need of the history, in place of a request key.
_TRAITS = IRREGULAR, THOUGHTS, TOOL_TURNS = "<irregular>", "<thoughts>", "<tool-turns>"


class Finding(Struct, frozen=True):
    at: JsonPath
    message: str
    """The provider's words."""
    param: str | None = None
    code: str | None = None
    hint: str = ""
    """Replaces the rule's own hint."""
    doubtful: bool = False
    """The provider may well accept this case, so it is only a warning."""


Findings = Iterator[Finding]
Check = Callable[[Conversation], Findings]


class Rule(Struct, frozen=True):
    id: str
    severity: Severity
    evidence: Evidence
    hint: str
    check: Check
    needs: tuple[str, ...]
    """The request keys, or traits of the history, without one of which the rule cannot apply."""
    status: int


class Violation(Struct, frozen=True):
    rule: Rule
    finding: Finding

    @property
    def refuses(self) -> bool:
        return self.rule.severity == "error" and not self.finding.doubtful

    @property
    def error(self) -> ApiError:
        return ApiError(self.rule.status, self.finding.message, code=self.finding.code, param=self.finding.param)

    @property
    def problem(self) -> Problem:
        found = self.finding
        severity: Severity = "error" if self.refuses else "warning"
        return Problem(self.rule.id, severity, None, show_path(found.at), found.message, found.hint or self.rule.hint)


class RuleTable:
    """Rules in the order in which the provider checks them: the first that refuses gives the error."""

    def __init__(self, *tables: "RuleTable") -> None:
        self.all: list[Rule] = [rule for table in tables for rule in table.all]
        self._by_keys: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Rule]] = {}

    def reject(
        self, id: str, evidence: Evidence, hint: str, needs: str = "", status: int = 400
    ) -> Callable[[Check], Check]:
        return self._add(id, "error", evidence, hint, needs, status)

    def warn(self, id: str, evidence: Evidence, hint: str, needs: str = "") -> Callable[[Check], Check]:
        return self._add(id, "warning", evidence, hint, needs, 400)

    def _add(
        self, id: str, severity: Severity, evidence: Evidence, hint: str, needs: str, status: int
    ) -> Callable[[Check], Check]:
        def add(check: Check) -> Check:
            self.all.append(Rule(id, severity, evidence, hint, check, tuple(needs.split()), status))
            return check

        return add

    def violations(self, conversation: Conversation, disabled: Collection[str]) -> list[Violation]:
        """The gravest breach of each rule. Every rule runs on any JSON, whatever the others found."""
        gravest: dict[str, Violation] = {}
        traits = (
            IRREGULAR * bool(conversation.irregular),
            THOUGHTS * bool(conversation.thoughts),
            TOOL_TURNS * bool(conversation.calls or conversation.results),
        )
        for rule in self._applying_to(tuple(conversation.body), traits):
            for finding in rule.check(conversation):
                violation = Violation(rule, finding)
                if violation.refuses:
                    gravest[rule.id] = violation
                    break
                gravest.setdefault(rule.id, violation)
        return [violation for id, violation in gravest.items() if id not in disabled]

    def _applying_to(self, keys: tuple[str, ...], traits: tuple[str, ...]) -> list[Rule]:
        rules = self._by_keys.get((keys, traits))
        if rules is None:
            present = set(keys).difference(_TRAITS).union(traits)
            rules = [rule for rule in self.all if not rule.needs or not present.isdisjoint(rule.needs)]
            if len(self._by_keys) < 256 and sum(map(len, keys)) < 1000:
                self._by_keys[keys, traits] = rules
        return rules


def first_refusal(violations: list[Violation]) -> Violation | None:
    """Return the violation that gives the provider's error, if any refuses the request."""
    return next((violation for violation in violations if violation.refuses), None)

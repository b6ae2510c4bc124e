"""The table that an API's rules join. A rule is a small generator of findings; `looptape rules` shows its docstring."""

from collections.abc import Callable, Collection, Iterator
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.model.problem import Problem, Severity, how_to_allow
from _looptape_server.model.reply import ApiError
from _looptape_server.wire.json_values import JsonPath, show_path


class Evidence(Enum):
    """How well a rule is known. None was tried against a live API by this project."""

    STRONG = "several independent reports, or real recorded traffic"
    THIN = "a single probe or report, second-hand quotes, or the SDK's types alone"
    DISPUTED = "sources disagree, or the behaviour may have changed"


STRONG, THIN, DISPUTED = Evidence


class Trait(Enum):
    """Something that a history has, and that a rule may need in order to apply."""

    THOUGHTS = auto()
    """A thinking block or a reasoning item."""
    TOOL_TURNS = auto()
    """A tool call or a tool result."""
    RICH_BLOCKS = auto()
    """A block such as an image or a server tool's result, or a tool result that consists of blocks."""


Needs = tuple[str | Trait, ...]
"""Request keys and traits. A rule runs if the request has any one of them, and always if it names none."""


class Finding(Struct, frozen=True):
    """One place where a request breaks a rule."""

    at: JsonPath
    message: str
    """The provider's words."""
    param: str | None = None
    code: str | None = None
    hint: str = ""
    """Replaces the rule's own hint."""
    doubtful: bool = False
    """The provider may well accept this case, so it is not refused."""
    fails: bool = False
    """The loop is surely wrong, so this is an error even where the request is answered."""


Findings = Iterator[Finding]
Check = Callable[[Conversation], Findings]


class Rule(Struct, frozen=True):
    """Something that a provider demands of a request, with the check for it."""

    id: str
    severity: Severity
    evidence: Evidence
    hint: str
    check: Check
    needs: Needs
    status: int


class Violation(Struct, frozen=True):
    """A rule that a request breaks, with the finding to report."""

    rule: Rule
    finding: Finding

    @property
    def refuses(self) -> bool:
        return self.rule.severity == "error" and not self.finding.doubtful

    @property
    def fails(self) -> bool:
        """Whether it is an error although the request is answered."""
        return self.finding.fails and not self.refuses

    def covers(self, other: "Violation") -> bool:
        """True if the other is of the same rule, and no graver than this one."""
        return self.rule.id == other.rule.id and (self.refuses or not other.refuses)

    @property
    def error(self) -> ApiError:
        return ApiError(self.rule.status, self.finding.message, code=self.finding.code, param=self.finding.param)

    @property
    def problem(self) -> Problem:
        found = self.finding
        severity: Severity = "error" if self.refuses or self.fails else "warning"
        hint = found.hint or self.rule.hint
        if self.fails:
            hint += f"\nIf the code is meant to do this, use {how_to_allow(self.rule.id)}."
        return Problem(self.rule.id, severity, None, show_path(found.at), found.message, hint)


class Backend(Struct, frozen=True):
    """The rules of a model to which an API hands its requests on, in another form."""

    rules: "RuleTable"
    translate: Callable[[Conversation], Conversation | None]
    """Returns a request as the model gets it. None if it is for another model."""
    reword: Callable[[Conversation, Finding], Finding]
    """Puts a finding in the translation into the terms of the request."""


class RuleTable:
    """Rules in the order in which the provider checks them: the first that refuses gives the error."""

    def __init__(self, *tables: "RuleTable", backend: Backend | None = None) -> None:
        self._own: list[Rule] = []
        self._backend = backend
        self._needed_keys: set[str] = set()
        self._select = lru_cache(maxsize=256)(self._rules_for)  # An application sends few kinds of request.
        for table in tables:
            for rule in table.all:
                self.add(rule)

    @property
    def all(self) -> list[Rule]:
        return self._own + (self._backend.rules.all if self._backend else [])

    def reject(
        self, id: str, evidence: Evidence, hint: str, *, needs: Needs = (), status: int = 400
    ) -> Callable[[Check], Check]:
        """Return a decorator that adds a check as a rule that refuses the request."""

        def register(check: Check) -> Check:
            self.add(Rule(id, "error", evidence, hint, check, needs, status))
            return check

        return register

    def warn(
        self, id: str, evidence: Evidence, hint: str, *, needs: Needs = (), status: int = 400
    ) -> Callable[[Check], Check]:
        """Return a decorator that adds a check as a rule that refuses only on a strict server.

        A finding warns, unless it `fails`.
        """

        def register(check: Check) -> Check:
            self.add(Rule(id, "warning", evidence, hint, check, needs, status))
            return check

        return register

    def violations(self, conversation: Conversation, disabled: Collection[str]) -> list[Violation]:
        """Return a violation for each rule that is broken: the first of its gravest findings.

        Every rule runs whatever the others found, so a check must cope with any JSON.
        """
        keys = self._needed_keys.intersection(conversation.body)
        found: dict[str, Violation] = {}
        for rule in self._select(frozenset((*keys, *_traits(conversation)))):
            for finding in rule.check(conversation):
                violation = Violation(rule, finding)
                if violation.refuses:
                    found[rule.id] = violation
                    break
                if rule.id not in found or (violation.fails and not found[rule.id].fails):
                    found[rule.id] = violation
        conversation.is_sound = not found
        violations = [violation for id, violation in found.items() if id not in disabled]
        if self._backend and not first_refusal(violations):
            violations += _violations_behind(self._backend, conversation, disabled)
        return violations

    def add(self, rule: Rule) -> None:
        self._own.append(rule)
        self._needed_keys.update(need for need in rule.needs if isinstance(need, str))
        self._select.cache_clear()

    def _rules_for(self, present: frozenset[str | Trait]) -> list[Rule]:
        """Return the rules that apply to a request with these keys and traits."""
        return [rule for rule in self._own if not rule.needs or present.intersection(rule.needs)]


def _violations_behind(backend: Backend, conversation: Conversation, disabled: Collection[str]) -> list[Violation]:
    translated = backend.translate(conversation)
    if translated is None:
        return []
    found = backend.rules.violations(translated, disabled)
    return [replace(violation, finding=backend.reword(conversation, violation.finding)) for violation in found]


def _traits(conversation: Conversation) -> list[Trait]:
    traits = []
    if conversation.thoughts:
        traits.append(Trait.THOUGHTS)
    if conversation.calls or conversation.results:
        traits.append(Trait.TOOL_TURNS)
    if conversation.gather(_rich_blocks):
        traits.append(Trait.RICH_BLOCKS)
    return traits


def _rich_blocks(stretch: Stretch) -> list[Part]:
    return [block for block in stretch.blocks if block.kind == "other" or type(block.value) is list]


def first_refusal(violations: list[Violation]) -> Violation | None:
    """Return the violation that gives the provider's error, if any refuses the request."""
    return next((violation for violation in violations if violation.refuses), None)

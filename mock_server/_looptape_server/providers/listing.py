"""Every rule and every problem of looptape's own, described for people."""

from collections.abc import Iterator
from inspect import getdoc

from msgspec import Struct

from _looptape_server.model.problem import OWN_PROBLEMS
from _looptape_server.providers.registry import APIS, compatible_rules

OWN = "looptape"


class Entry(Struct, frozen=True):
    id: str
    source: str
    """The API or the compatible server that has it, or `OWN`."""
    action: str
    """The status that refuses the request, or `answers`. For a problem of looptape's own, its severity."""
    condition: str
    evidence: str = ""
    fix: str = ""


def entries() -> Iterator[Entry]:
    """Yield looptape's own problems, and then each API's rules in the order in which they are checked."""
    for id, (severity, meaning) in OWN_PROBLEMS.items():
        yield Entry(id, OWN, severity, meaning)
    tables = {api.name: api.rules.all for api in APIS.values()} | compatible_rules()
    for source, rules in tables.items():
        for rule in rules:
            action = str(rule.status) if rule.severity == "error" else "answers"
            condition = " ".join((getdoc(rule.check) or "").split())
            evidence = f"{rule.evidence.name.lower()}: {rule.evidence.value}"
            yield Entry(rule.id, source, action, condition, evidence, rule.hint)

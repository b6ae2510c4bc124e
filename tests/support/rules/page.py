"""Write the tables of docs/rules.md from the rules themselves."""

from _looptape_server.checks.rules import Evidence
from _looptape_server.model.problem import OWN_PROBLEMS
from _looptape_server.providers.registry import APIS, compatible_rules
from tests import ROOT

FILE = ROOT / "docs/rules.md"
MARKER = "<!-- `make docs` writes everything below from the rule tables. -->\n"


def updated():
    lines = ["", "## looptape's own", "", "| Id | Severity | Meaning |", "|---|---|---|"]
    lines += [f"| `{id}` | {severity} | {meaning} |" for id, (severity, meaning) in OWN_PROBLEMS.items()]
    lines += ["", "## Evidence", "", "| Grade | Rests on |", "|---|---|"]
    lines += [f"| {grade.name.lower()} | {grade.value} |" for grade in Evidence]
    own = {api.name: api.rules.all for api in APIS.values()}
    for name, rules in (own | compatible_rules()).items():
        lines += ["", f"## {name}", "", "| Id | Action | Evidence | When | Fix |", "|---|---|---|---|---|"]
        for rule in rules:
            action = rule.status if rule.severity == "error" else "answers"
            lines.append(
                f"| `{rule.id}` | {action} | {rule.evidence.name.lower()} | {rule.check.__doc__} | {rule.hint} |"
            )
    return FILE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    FILE.write_text(updated(), encoding="utf-8")

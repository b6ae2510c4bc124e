"""The findings that a team knows of, and which findings fail a run."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from looptape.drills.checks.finding import Finding

_HEADING = "# Drill findings that are known, and do not fail the run. Each is known by its check and its subject.\n"


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    check: str
    subject: str
    severity: Literal["failed", "weak", "flaky"] = "failed"
    case: str = ""
    """A case that shows it. Only a run with that case can tell that it is gone."""

    @property
    def key(self) -> tuple[str, str]:
        return self.check, self.subject


class Baseline:
    def __init__(self, file: Path | None, *, may_be_missing: bool = False) -> None:
        """Read the file. Raises ValueError if it cannot be used."""
        self.file = file
        self.entries: list[Entry] = []
        if file is None or (may_be_missing and not file.exists()):
            return
        try:
            self.entries = msgspec.convert(yaml.safe_load(file.read_bytes()) or [], list[Entry])
        except FileNotFoundError:
            update = "`--update-baseline`, or `pytest --tape-update-baseline`"
            raise ValueError(f"there is no baseline {file}. Write it with {update}.") from None
        except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
            raise ValueError(f"{file} is no baseline, which is a list of `check` and `subject`: {error}") from None

    def knows(self, finding: Finding) -> bool:
        """An entry for a weak finding does not excuse the same one once it fails."""
        graveness = ("failed", finding.severity)
        return any(entry.key == finding.key and entry.severity in graveness for entry in self.entries)

    def fails(self, finding: Finding, fail_on: str) -> bool:
        return finding.severity in ("failed", fail_on) and not self.knows(finding)

    def gone(self, found: Iterable[Entry], cases: Collection[str]) -> list[Entry]:
        """Return the entries that no longer occur, given what these cases found."""
        keys = {entry.key for entry in found}
        return [entry for entry in self.entries if entry.key not in keys and entry.case in (*cases, "")]

    def update(self, found: list[Entry], cases: Collection[str]) -> int:
        """Write what these cases found, and keep what only other cases show. Returns the number of entries."""
        assert self.file
        kept = [entry for entry in self.entries if entry.case not in (*cases, "")]
        entries: dict[tuple[str, str], Entry] = {}
        for entry in sorted(found + kept, key=lambda entry: (entry.key, entry.severity != "failed")):
            if entry.severity != "flaky":
                entries.setdefault(entry.key, entry)
        text = yaml.safe_dump(msgspec.to_builtins(list(entries.values())), sort_keys=False, allow_unicode=True)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_text(_HEADING + text, encoding="utf-8")
        return len(entries)


def entries_of(case: str, findings: Iterable[Finding]) -> list[Entry]:
    return [Entry(finding.check, finding.subject, finding.severity, case) for finding in findings]

"""Say what `accept` and `learn` have written, over any number of cassettes."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypedDict

from _looptape_server.cassette.vary import VaryPattern
from _looptape_server.model.wording import count, printable
from _looptape_server.recording.rewriting import Rewriter


class Update(TypedDict):
    """What one run did to one cassette. It is plain data, so that it can travel between processes."""

    cassette: str
    mode: str
    changes: list[tuple[str, str]]
    """The subject and the description of each change that was accepted."""
    patterns: list[str]
    """The patterns that were learned, as YAML."""


def update_by(rewriter: Rewriter) -> Update:
    """Return what a rewriter has accepted or learned, once it has closed."""
    return Update(
        cassette=str(rewriter.saver.file),
        mode=rewriter.mode,
        changes=[(change.subject, change.description) for change in rewriter.changes],
        patterns=[_as_yaml(pattern) for pattern in rewriter.learned],
    )


def summarize(updates: Sequence[Update]) -> list[str]:
    """Return the lines that list the learned patterns, and then the accepted changes."""
    in_order = sorted(updates, key=lambda update: update["cassette"])
    return [printable(line) for line in (*_pattern_lines(in_order), *_change_lines(in_order))]


def print_summary(update: Update) -> None:
    """Print the summary of one cassette to stderr."""
    if lines := summarize([update]):
        heading = "accepted changes in" if update["changes"] else "replayed"
        print(printable(f"looptape: {heading} {update['cassette']}"), *lines, sep="\n", file=sys.stderr)


def _pattern_lines(updates: Sequence[Update]) -> Iterator[str]:
    learning = [update for update in updates if update["mode"] == "learn"]
    if learning and not any(update["patterns"] for update in learning):
        yield f"nothing to learn, in {count(len({update['cassette'] for update in learning}), 'cassette')}"
    for update in learning:
        if patterns := update["patterns"]:
            yield f"learned {count(len(patterns), 'pattern')}, in {update['cassette']}"
            yield from (f"  {pattern}" for pattern in patterns)


def _change_lines(updates: Sequence[Update]) -> Iterator[str]:
    """Yield each subject, and under it each distinct change once."""
    subjects: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for update in updates:
        for subject, description in update["changes"]:
            subjects[subject][description].add(update["cassette"])
    for subject, changes in sorted(subjects.items()):
        total = len(set().union(*changes.values()))
        yield f"{subject}: {count(len(changes), 'change')}, in {count(total, 'cassette')}"
        for description, cassettes in changes.items():
            if len(cassettes) == total:
                yield f"  {description}"
            elif len(cassettes) == 1:
                yield f"  {description} (in {min(cassettes)})"
            else:
                yield f"  {description} (in {count(len(cassettes), 'cassette')})"


def _as_yaml(pattern: VaryPattern) -> str:
    """Return a pattern on one line, in single quotes, which leave a regex's backslashes as they are."""
    escaped = {key: text.replace("'", "''") for key, text in pattern.document().items()}
    return "{" + ", ".join(f"{key}: '{text}'" for key, text in escaped.items()) + "}"

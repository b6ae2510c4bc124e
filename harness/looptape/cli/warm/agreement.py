"""Compare runs of a command on the plain cassette."""

import re
from collections import defaultdict

from _looptape_server.model.wording import count
from _looptape_server.wire.json_values import as_object, dumps
from looptape.cli.warm import StaysCold
from looptape.drills.drill import Outcome

_WORD = re.compile(r"[\w-]+")


def check_same_ending(cold: Outcome, other: Outcome, name: str) -> None:
    """Raise StaysCold unless another run, called `name`, ended as cleanly as the cold one and after the same calls."""
    if other.crash:
        raise StaysCold(f"{name} {other.crash}")
    if other.errors:
        raise StaysCold(f"{name} broke a rule ({other.errors[0].rule})")
    if len(other.calls) != len(cold.calls):
        raise StaysCold(f"{name} made {count(len(other.calls), 'call')}, and the first made {len(cold.calls)}")


def check_same_content(cold: Outcome, cold_again: Outcome, warm: Outcome) -> None:
    """Raise StaysCold if a warm run sent or printed something else. What two cold runs differ in does not count."""
    first, second, third = map(_contents, (cold, cold_again, warm))
    for subject in [*first, *third]:
        for view in (sorted, _without_generated_words):
            if view(first[subject]) == view(second[subject]) != view(third[subject]):
                raise StaysCold(f"a warm plain run differs from a cold one in {subject}")


def _contents(outcome: Outcome) -> defaultdict[str, list[str]]:
    contents = defaultdict(list, {"its stdout": [outcome.stdout]})
    for call in outcome.calls:
        for key, value in as_object(call.request).items():
            contents[f"the `{key}` of its requests"].append(dumps(value))
    return contents


def _without_generated_words(texts: list[str]) -> list[str]:
    """Drop each word that has a digit, as times and ids do. The order goes too, since calls may be concurrent."""
    return sorted(word for text in texts for word in _WORD.findall(text) if not any(map(str.isdigit, word)))

"""How a program is started, and spoken to."""

import re
from collections.abc import Sequence

from msgspec import Struct

from looptape.drills.faults.site import Abilities

_PLACEHOLDER = re.compile(r"\{(text|session|port)\}")


class Unusable(Exception):
    """The program cannot be driven as it was asked, for this reason."""


class Program(Struct, frozen=True, kw_only=True):
    command: Sequence[str]
    texts: Sequence[str] = ()
    """What its user says, turn by turn."""
    service: Sequence[str] = ()
    reset: Sequence[str] = ()
    timeout: float = 60
    """How long it may go without a call or a tool."""

    def __post_init__(self) -> None:
        if self.has("text") and not self.texts:
            raise Unusable("the command has `{text}`, and there is no turn to put there. Give one with --say.")
        if self.reads_stdin and any("\n" in text for text in self.texts):
            raise Unusable("a turn on stdin is one line. To say several at once, put `{text}` in the command.")

    def has(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in word for word in self.command)

    @property
    def reads_stdin(self) -> bool:
        return bool(self.texts) and not self.has("text")

    def abilities(self) -> Abilities:
        no_session = None if self.has("session") else "the command has no `{session}`, so no conversation outlives it"
        return Abilities(
            why_no_turns=None if self.texts else "the program takes no turns. Give it one with `--say`",
            why_no_restart=no_session,
            why_no_second_user=no_session,
        )


def filled(words: Sequence[str], **values: str) -> list[str]:
    """Replace the placeholders, in one pass, so that a turn's text stays text."""
    return [_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in words]

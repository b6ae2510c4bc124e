"""Take a Python command line apart."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

_BOOTSTRAP = str(Path(__file__).with_name("inside") / "_looptape_bootstrap.py")
_INTERPRETER = re.compile(r"python[\d.]*")
_WHOLE_OPTION = re.compile(r"-[bBEIOPqsSu]+|-[WX].+")
_OPTIONS_WITH_A_VALUE = ("-W", "-X")


class PythonCommand(Struct, frozen=True):
    interpreter: Sequence[str]
    """The executable and its options."""
    program: Sequence[str]
    """A script, `-m` and a module, or `-c` and code; then the arguments."""

    @classmethod
    def parse(cls, command: Sequence[str]) -> "PythonCommand | None":
        """Returns None for a command of any other form."""
        at = 1
        while at < len(command):
            if command[at] in _OPTIONS_WITH_A_VALUE:
                at += 2
            elif _WHOLE_OPTION.fullmatch(command[at]):
                at += 1
            else:
                break
        if not _INTERPRETER.fullmatch(Path(command[0]).name) or not _is_program(command[at:]):
            return None
        return cls(command[:at], command[at:])

    def bootstrapped(self, *arguments: str) -> list[str]:
        """Return the command that runs `bootstrap` with these arguments, for this program."""
        return [*self.interpreter, _BOOTSTRAP, *arguments, *self.program]


def _is_program(words: Sequence[str]) -> bool:
    if not words:
        return False
    if words[0] in ("-m", "-c"):
        return len(words) > 1
    return Path(words[0]).is_file()

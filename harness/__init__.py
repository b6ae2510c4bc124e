"""What a person touches: the `Tape`, the pytest plugin and the command.

A `Tape` is a server with `clients` and `assertions`. While it is open, `intercept` leads the code under test to it,
and when it closes, `report` explains what went wrong. `plugin` gives each test a tape, `cli` gives one to any program,
and both can run the `drills` and read the same `options`.
`loop` is a reference tool loop, which needs nothing else of looptape.

pytest imports this on every run, so it imports next to nothing.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from looptape.harness.tape import Tape

__all__ = ["LooptapeWarning", "Tape"]


class LooptapeWarning(UserWarning):
    """Something that the real API accepts, but that is likely a bug."""


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "Tape":
            from looptape.harness.tape import Tape

            return Tape
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if __name__ == "harness":  # Imported from a checkout, under its old name.
    from looptape.harness.old_names import resolve

    resolve(__name__, __file__)

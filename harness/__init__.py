"""Test tool loops against a cassette, with pytest or without.

The names here and in `harness.loop` are public. pytest imports this on every run, so it imports next to nothing.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.tape import Tape

__all__ = ["LooptapeWarning", "Tape"]


class LooptapeWarning(UserWarning):
    """Something that the real API accepts, but that is likely a bug."""


if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "Tape":
            from harness.tape import Tape

            return Tape
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

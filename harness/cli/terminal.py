"""Everything that a command prints goes through here, so that no user's text is taken as markup or escapes."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from looptape.mock_server import Problem


def say(text: str = "", *, style: str = "", stderr: bool = False) -> None:
    """Print whole lines and flush them. A reader that has gone away, as `head` does, stops nothing."""
    from looptape.mock_server.model.wording import printable

    stream = sys.stderr if stderr else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    try:
        if style and stream.isatty():
            from rich.console import Console
            from rich.text import Text

            Console(file=stream, soft_wrap=True).print(Text(text, style))
        else:
            print(text, file=stream, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def say_problem(problem: Problem) -> None:
    place = ", ".join(filter(None, [f"call {problem.call}" if problem.call else "", problem.path]))
    head = f"{problem.severity} {problem.rule}{f' ({place})' if place else ''}: {problem.message}"
    say(head, style="red" if problem.severity == "error" else "yellow", stderr=True)
    say(f"  Fix: {problem.hint}", stderr=True)

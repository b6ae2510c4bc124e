"""Print a command's output, and exit with a message when it fails.

All output goes through here, so that a user's text is never taken as markup or as terminal escapes.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from _looptape_server import Problem

ERRORS = 1
"""The exit status if the thing under test is at fault."""
UNUSABLE = 2
"""The exit status for a usage error, a bad cassette or a busy port."""


def say(text: str = "", *, style: str = "", stderr: bool = False) -> None:
    """Print whole lines and flush them. Carries on if the reader has closed the pipe, as `head` does."""
    from _looptape_server.model.wording import printable

    stream = sys.stderr if stderr else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    try:
        if style and stream.isatty() and not os.environ.get("NO_COLOR"):
            click.echo(_styled(text, style), file=stream)
        else:
            print(text, file=stream, flush=True)
    except BrokenPipeError:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def _styled(text: str, style: str) -> str:
    """Add a terminal's escapes for a style, which is any of the words `bold` and `dim`, and a colour."""
    words = set(style.split())
    colour = "".join(words - {"bold", "dim"})
    return click.style(text, fg=colour or None, bold="bold" in words or None, dim="dim" in words or None)


def say_problem(problem: Problem) -> None:
    """Print a problem and its fix to stderr."""
    from _looptape_server.redaction.messages import without_secrets

    places = []
    if problem.call:
        places.append(f"call {problem.call}")
    if problem.path:
        places.append(without_secrets(problem.path))
    title = f"{problem.severity} {problem.rule}"
    if places:
        title += f" ({', '.join(places)})"
    style = "red" if problem.severity == "error" else "yellow"
    say(f"{title}: {without_secrets(problem.message)}", style=style, stderr=True)
    say(f"  Fix: {without_secrets(problem.hint)}", stderr=True)


def fail(message: str, status: int = UNUSABLE) -> NoReturn:
    """Print one message, with no traceback, and exit."""
    say(f"looptape: {message}", style="red", stderr=True)
    raise SystemExit(status)


@contextmanager
def failing_on_bad_cassette() -> Iterator[None]:
    """Turn a `CassetteError` into a message and an exit."""
    from _looptape_server import CassetteError

    try:
        yield
    except CassetteError as error:
        fail(str(error))

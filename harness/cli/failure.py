"""How a command gives up: one message, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from looptape.harness.cli.terminal import say

ERRORS = 1
"""The exit status if the thing under test is at fault."""
UNUSABLE = 2
"""The exit status for a usage error, a bad cassette or a busy port."""


def fail(message: str, status: int = UNUSABLE) -> NoReturn:
    say(f"looptape: {message}", style="red", stderr=True)
    raise SystemExit(status)


@contextmanager
def failing_on_bad_cassette() -> Iterator[None]:
    from looptape.mock_server import CassetteError

    try:
        yield
    except CassetteError as error:
        fail(str(error))

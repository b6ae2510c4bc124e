"""What `run` and `record` share: the upstream option, and telling the user what was saved."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from pathlib import Path

import click

from looptape.harness.cli.failure import fail
from looptape.harness.cli.terminal import say


def _checked(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    if url is None:
        return None
    from looptape.mock_server.for_harness import check_origin

    try:
        return check_origin(url)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


upstream_option = click.option(
    "--upstream", metavar="URL", callback=_checked, help="The server to record from. Default: each provider's own."
)


class Target:
    """A cassette that is about to be written. A save replaces the file, which is how it is noticed."""

    def __init__(self, name: str) -> None:
        from looptape.mock_server.for_harness import is_recording

        self._file = Path(name)
        try:
            self._before = self._identity()
        except OSError as error:
            fail(f"cannot save to {name}: {error.strerror}")
        if self._file.is_dir():
            fail(f"cannot save to {name!r}: it is a folder. Name a file, such as {self._file / 'session.yaml'}.")
        self._old, self._was_recording = b"", False
        if self._file.is_file():
            with suppress(OSError):
                self._old, self._was_recording = self._file.read_bytes(), is_recording(self._file)

    def say_outcome(self, why_not: str) -> None:
        from looptape.mock_server.for_harness import load

        if self._identity() == self._before:
            state = "is unchanged" if self._before else "was not created"
            say(f"{why_not}, so {self._file} {state}.", stderr=True)
        else:
            saved = load(self._file)
            say(f"Saved {contents(len(saved.replies), len(saved.exchanges))} to {self._file}.", stderr=True)
            if self._old and not (self._was_recording and saved.replies):
                kept = Path(tempfile.mkdtemp(prefix="looptape-"), self._file.name)
                kept.write_bytes(self._old)
                say(f"A copy of the file that it replaced is at {kept}", stderr=True)

    def _identity(self) -> tuple[int, int] | None:
        try:
            status = self._file.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns


def contents(calls: int, exchanges: int) -> str:
    from looptape.mock_server.model.wording import count

    return count(calls, "call") + (f" and {count(exchanges, 'other request')}" if exchanges else "")

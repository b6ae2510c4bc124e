"""The files that a command writes: reports, saved findings, and the cassette of a recording."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from looptape.cli.terminal import fail, say


def check_output(flag: str, file: Path, cassette: str) -> None:
    """Exit if the file is the cassette, which may not have been recorded yet."""
    try:
        is_cassette = file.samefile(cassette)
    except OSError:
        is_cassette = os.path.realpath(file) == os.path.realpath(cassette)
    if is_cassette:
        fail(f"{flag} would overwrite the cassette {file}")


def write_output(file: Path, content: bytes, mark: bytes) -> None:
    """Write the file, and name the copy of one in its place that lacks the `mark` of its kind. Exits if it cannot."""
    from _looptape_server.recording.saving import write_report

    try:
        copy = write_report(file, content, mark)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")
    if copy:
        say(f"looptape: A copy of the file that {file} replaced is at {copy}", stderr=True)


def write_page(file: Path, content: bytes) -> None:
    from _looptape_server.inspector.page import PAGE_MARK

    write_output(file, content, PAGE_MARK)


def write_new(file: Path, content: bytes) -> Path:
    """Write a file that a person may go on to edit. If its name is taken, a number is added. Returns its path."""
    numbered = (file.with_stem(f"{file.stem}-{number}") for number in itertools.count(2))
    free = next(one for one in itertools.chain([file], numbered) if not one.exists() or one.read_bytes() == content)
    write_output(free, content, content)
    return free


class OutputCassette:
    """A cassette that is about to be written. Create it before the recording, to compare the file afterwards."""

    def __init__(self, name: str) -> None:
        self._file = Path(name)
        try:
            self._old_identity = self._identity()
        except OSError as error:
            fail(f"cannot save to {name}: {error.strerror}")
        if self._file.is_dir():
            fail(f"cannot save to {name!r}: it is a folder. Name a file, such as {self._file / 'session.yaml'}.")

    def say_outcome(self, why_not: str) -> None:
        """Print what was saved, or else `why_not`."""
        from _looptape_server.cassette.load import load

        if self._identity() == self._old_identity:
            state = "is unchanged" if self._old_identity else "was not created"
            say(f"{why_not}, so {self._file} {state}.", stderr=True)
            return
        saved = load(self._file)
        say(f"Saved {contents(len(saved.replies), len(saved.exchanges))} to {self._file}.", stderr=True)

    def _identity(self) -> tuple[int, int] | None:
        """Return the file's inode and modification time, which a save changes, or None if there is no file."""
        try:
            status = self._file.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns


def contents(calls: int, exchanges: int) -> str:
    """Describe what a cassette holds, such as "2 calls and 1 other request"."""
    from _looptape_server.model.wording import count

    text = count(calls, "call")
    if exchanges:
        text += f" and {count(exchanges, 'other request')}"
    return text

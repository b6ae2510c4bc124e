"""Tell the user what became of the cassette that a command was to write."""

from __future__ import annotations

from pathlib import Path

from looptape.harness.cli.terminal import fail, say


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
        from looptape.mock_server.for_harness import load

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
    from looptape.mock_server.model.wording import count

    text = count(calls, "call")
    if exchanges:
        text += f" and {count(exchanges, 'other request')}"
    return text

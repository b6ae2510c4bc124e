"""Put a recording on disk so that the old cassette survives any failure, and a paid-for recording is never lost.

Side files are named by their content and written first, and the cassette is replaced in one step. Only then are the
side files deleted that nothing refers to. So whenever the process is killed, the cassette on disk loads whole.
"""

import os
import shutil
import sys
import tempfile
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from _looptape_server.cassette import side_files
from _looptape_server.cassette.document import CassetteError, parse_document
from _looptape_server.cassette.load import from_document
from _looptape_server.recording.writer import Written


class Saver:
    """Saves the recordings of one run to `file`, and knows what became of them."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.saved = False
        self.copy: Path | None = None
        """Where the file is that it has replaced."""
        self.rescued: Path | None = None
        """Where the recording is, if it could not become the cassette."""
        self.refusal = ""
        """Why a run that passed did not replace the cassette."""

    def save(self, written: Written) -> None:
        """Make a finished recording the cassette. If that fails, keep it somewhere else and raise CassetteError."""
        try:
            self._replace_file(written, check=True)
        except (OSError, CassetteError) as error:
            raise CassetteError(f"{self.file} was not saved: {error}. {self._rescue(written)}") from None

    def save_so_far(self, written: Written) -> None:
        """Save a recording that goes on. A failure is only reported, since a later save may work."""
        try:
            self._replace_file(written, check=not self.saved)
        except (OSError, CassetteError) as error:
            print(f"looptape: {self.file} cannot be saved yet: {error}", file=sys.stderr)

    def set_aside(self, written: Written) -> None:
        """Keep a recording that must not replace the cassette, and say where."""
        why = f": {self.refusal}" if self.refusal else ""
        print(f"looptape: {self.file} was not saved{why}. {self._rescue(written)}", file=sys.stderr)

    def _replace_file(self, written: Written, *, check: bool) -> None:
        if not self.saved and self.file.is_file():
            self.copy = back_up(self.file)
            print(f"looptape: A copy of the file that it replaced is at {self.copy}", file=sys.stderr)
        save(written, self.file, check=check)
        self.saved = True

    def _rescue(self, written: Written) -> str:
        """Keep the recording somewhere else, and return a sentence that says where."""
        try:
            self.rescued = rescue(written, self.file)
        except OSError as error:
            return f"It could not be kept in the temporary folder either: {error.strerror or error}."
        return f"The recording is at {self.rescued}"


def heading_of(file: Path) -> str:
    """Return the comment that a cassette starts with, for a new recording to keep."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            return "".join(line.rstrip() + "\n" for line in takewhile(lambda line: line.startswith("#"), lines))
    except (OSError, UnicodeError):
        return ""


def save(written: Written, file: Path, *, check: bool = True) -> None:
    """Write a recording and its side files in place of a cassette. Raises OSError.

    With `check`, first load the text again, and raise CassetteError if it is not whole. That is nearly all of the cost.
    """
    file = file.resolve()
    data = _spelled_like(file, written.text)
    file.parent.mkdir(parents=True, exist_ok=True)
    with locked(file.parent) as is_alone:
        _write_side_files(written, file)
        if check:
            written.check(from_document(parse_document(data, str(file), file)))
        _write_atomically(file, data)
        if is_alone:
            with suppress(OSError):  # The cassette is saved, and a file that stays does no harm.
                _remove_leftovers(file)


def rescue(written: Written, file: Path) -> Path:
    """Write a recording that must not replace the cassette into a private temporary folder, and return its path."""
    kept = _temporary_twin(file)
    _write_side_files(written, kept)
    kept.write_bytes(written.text.encode())
    return kept


def write_report(file: Path, content: bytes, mark: bytes) -> Path | None:
    """Write a file that looptape makes anew on each run. Raises OSError.

    A file in its place that lacks the `mark` of such a report is someone's own, so it is copied. Returns the copy.
    """
    old = file.read_bytes() if file.is_file() else b""
    copy = back_up(file) if old and old != content and mark not in old else None
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return copy


def back_up(file: Path) -> Path:
    """Copy a cassette and its side files into a private temporary folder, and return the copy's path."""
    copy = _temporary_twin(file)
    with locked(file.resolve().parent):  # Another process may be saving it, and deleting its side files.
        shutil.copyfile(file, copy)
        if (folder := side_files.folder_of(file.resolve())).is_dir():
            shutil.copytree(folder, side_files.folder_of(copy))
    return copy


def _spelled_like(file: Path, text: str) -> bytes:
    """Encode a cassette with the line ends and the byte order mark of the file that it replaces."""
    old = file.read_bytes() if file.is_file() else b""
    if old.partition(b"\n")[0].endswith(b"\r"):
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if old.startswith(BOM_UTF8) else "utf-8")


def _temporary_twin(file: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix="looptape-"), file.name)


@contextmanager
def locked(folder: Path) -> Iterator[bool]:
    """Wait for a folder's lock, and hold it against other processes. Yields False where a folder cannot be locked."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        is_locked = False
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            is_locked = True
        yield is_locked
    finally:
        os.close(descriptor)


def _remove_leftovers(file: Path) -> None:
    """Delete what a killed save has left, and the side files that no cassette refers to.

    Cassettes that differ only in their suffix share one folder of side files.
    """
    folder = side_files.folder_of(file)
    for leftover in (*file.parent.glob(".looptape-*.tmp"), *folder.glob(".looptape-*.tmp")):
        leftover.unlink()
    if not folder.is_dir():
        return
    sharing = [other for other in file.parent.iterdir() if other.stem == file.stem and other.is_file()]
    needed = {name for other in sharing for name in side_files.names_in(other.read_text("utf-8", "replace"))}
    for side_file in folder.iterdir():
        if side_file.name not in needed and side_files.NAME.fullmatch(side_file.name):
            side_file.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()


def _write_side_files(written: Written, file: Path) -> None:
    folder = side_files.folder_of(file)
    for name, data in written.files.items():
        if not side_files.is_whole(folder / name):
            folder.mkdir(exist_ok=True)
            _write_atomically(folder / name, side_files.as_stored(data))


def _write_atomically(file: Path, data: bytes) -> None:
    temporary = file.with_name(f".looptape-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)
    finally:
        with suppress(OSError):
            temporary.unlink()

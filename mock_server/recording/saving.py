"""Put a recording on disk so that the old cassette survives any failure, and a paid-for recording is never lost."""

import os
import re
import tempfile
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from looptape.mock_server.cassette.document import parse_document
from looptape.mock_server.cassette.load import from_document
from looptape.mock_server.cassette.side_files import folder_of
from looptape.mock_server.recording.draft import Draft


def heading_of(file: Path) -> str:
    """Return the comment that a cassette starts with, for a new recording to keep."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            return "".join(line.rstrip() + "\n" for line in takewhile(lambda line: line.startswith("#"), lines))
    except (OSError, UnicodeError):
        return ""


def save(draft: Draft, file: Path, *, check: bool = True) -> None:
    """Write a draft and its side files in place of a cassette. Raises OSError.

    With `check`, first load the text again, and raise CassetteError if it is not whole. That is nearly all of the cost.
    """
    data = draft.text().encode()
    file = file.resolve()
    _write_side_files(draft, file)
    if check:
        draft.check(from_document(parse_document(data, str(file), file)))
    _write_atomically(file, data)
    remove_side_files(file, keep=set(draft.files))


def rescue(draft: Draft, file: Path) -> Path:
    """Write a draft that must not replace the cassette into a private temporary folder, and return its path."""
    kept = Path(tempfile.mkdtemp(prefix="looptape-"), file.name)
    _write_side_files(draft, kept)
    kept.write_bytes(draft.text().encode())
    return kept


def remove_side_files(file: Path, keep: set[str]) -> None:
    """Delete a cassette's side files, except those named in `keep`, and their folder if it is then empty."""
    folder = folder_of(file)
    if not folder.is_dir():
        return
    for side_file in folder.iterdir():
        if side_file.name not in keep and re.fullmatch("[0-9a-f]{32}", side_file.name):
            side_file.unlink()
    with suppress(OSError):  # It is not empty.
        folder.rmdir()


def _write_side_files(draft: Draft, file: Path) -> None:
    for name, content in draft.files.items():
        if not (folder_of(file) / name).is_file():
            _write_atomically(folder_of(file) / name, content)


def _write_atomically(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_name(f".looptape-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(file)
    finally:
        with suppress(OSError):
            temporary.unlink()

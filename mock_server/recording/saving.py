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
    """The comment that a cassette starts with, for its successor to keep."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            return "".join(line.rstrip() + "\n" for line in takewhile(lambda line: line.startswith("#"), lines))
    except (OSError, UnicodeError):
        return ""


def save(draft: Draft, file: Path, *, check: bool = True) -> None:
    """Raises OSError, or CassetteError if the text does not load back. That check is nearly all of its cost."""
    data, file = draft.text().encode(), file.resolve()
    _write_side_files(draft, file)
    if check:
        draft.check(from_document(parse_document(data, str(file), file)))
    _replace(file, data)
    remove_side_files(file, keep=set(draft.files))


def rescue(draft: Draft, file: Path) -> Path:
    """Keep a recording that may not become the cassette in a private temporary folder."""
    kept = Path(tempfile.mkdtemp(prefix="looptape-"), file.name)
    _write_side_files(draft, kept)
    kept.write_bytes(draft.text().encode())
    return kept


def remove_side_files(file: Path, keep: set[str]) -> None:
    folder = folder_of(file)
    for side_file in folder.iterdir() if folder.is_dir() else ():
        if side_file.name not in keep and re.fullmatch("[0-9a-f]{32}", side_file.name):
            side_file.unlink()
    with suppress(OSError):  # It is not there, or not empty.
        folder.rmdir()


def _write_side_files(draft: Draft, file: Path) -> None:
    for name, content in draft.files.items():
        if not (folder_of(file) / name).is_file():
            _replace(folder_of(file) / name, content)


def _replace(file: Path, data: bytes) -> None:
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

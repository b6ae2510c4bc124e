"""Large base64 values live in files named by their hash, in a folder beside the cassette.

A file that holds text is stored with gzip, so that no tool changes its lines. If the cassette is a link, the folder
is beside its target.
"""

import base64
import gzip
import hashlib
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from _looptape_server.cassette.document import MAX_BYTES, SIDE_FILE, Document, read_bytes
from _looptape_server.wire.json_values import map_text

_MIN_LENGTH = 8192
_BASE64 = re.compile(rf"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{{{_MIN_LENGTH},}}={{0,2}}")
NAME = re.compile("[0-9a-f]{32}")
_REFERENCE = re.compile(f"{SIDE_FILE}({NAME.pattern})>")
_GZIP_START = b"\x1f\x8b"


def folder_of(cassette: Path) -> Path:
    """Return the folder that holds a cassette's side files."""
    return cassette.with_suffix(".files")


def names_in(text: str) -> list[str]:
    """Return the names of the side files that a cassette's text refers to."""
    return _REFERENCE.findall(text)


def as_stored(data: bytes) -> bytes:
    """Return the bytes to write for a side file. Text is compressed, so that no tool trims it or changes its lines."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return data
    return gzip.compress(data, mtime=0)


def is_whole(file: Path) -> bool:
    """True if a side file is there, with the content that its name stands for."""
    return file.is_file() and _name_of(_read(file)) == file.name


def _read(file: Path) -> bytes:
    """Read a side file, and undo `as_stored`. An attachment that is itself gzip has its own hash for a name."""
    data = read_bytes(file)
    if data.startswith(_GZIP_START) and _name_of(data) != file.name:
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=zlib.MAX_WBITS | 16).decompress(data, MAX_BYTES + 1)
    return data


def _name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def extract(value: Any, files: dict[str, bytes]) -> Any:
    """Copy a value with references in place of its large base64 texts, whose data is added to `files`."""

    def refer(found: re.Match[str]) -> str:
        text = found[0]
        if len(text) % 4:
            return text
        data = base64.b64decode(text)
        if base64.b64encode(data).decode() != text:  # It would not come back the same.
            return text
        name = _name_of(data)
        files[name] = data
        return f"{SIDE_FILE}{name}>"

    return map_text(value, lambda text: _BASE64.sub(refer, text) if len(text) >= _MIN_LENGTH else text)


def with_side_files(document: Document) -> Any:
    """Return the document's value with each reference replaced by the base64 of its side file."""
    if not document.refers:
        return document.value
    total = 0

    def fetch(found: re.Match[str]) -> str:
        nonlocal total
        if document.file is None:
            document.fail((), "only a cassette that is read from disk can have side files.")
        file = folder_of(document.file) / found[1]
        if not file.is_file():  # A cassette that is a link is saved, with its side files, where that leads.
            file = folder_of(document.file.resolve()) / found[1]
        if not file.is_file():
            document.fail((), f"its side file {file} is missing. Keep that folder with the cassette, or record again.")
        data = _read(file)
        total += len(data)
        if len(data) > MAX_BYTES or total > 8 * MAX_BYTES:
            document.fail((), f"side files may have {MAX_BYTES // 2**20} MiB each, and eight times that in all.")
        return base64.b64encode(data).decode()

    return map_text(document.value, lambda text: _REFERENCE.sub(fetch, text))

"""Large base64 values live in files named by their hash, in a folder beside the cassette."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from looptape.mock_server.cassette.document import MAX_BYTES, SIDE_FILE, Document, read_bytes
from looptape.mock_server.wire.json_values import map_text

_MIN_LENGTH = 8192
_BASE64 = re.compile(rf"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{{{_MIN_LENGTH},}}={{0,2}}")
_REFERENCE = re.compile(SIDE_FILE + "([0-9a-f]{32})>")


def folder_of(cassette: Path) -> Path:
    """Return the folder that holds a cassette's side files."""
    return cassette.with_suffix(".files")


def extract(value: Any, files: dict[str, bytes]) -> Any:
    """Copy a value with references in place of its large base64 texts, whose data is added to `files`."""

    def refer(found: re.Match[str]) -> str:
        text = found[0]
        if len(text) % 4:
            return text
        data = base64.b64decode(text)
        if base64.b64encode(data).decode() != text:  # It would not come back the same.
            return text
        name = hashlib.sha256(data).hexdigest()[:32]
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
        if not file.is_file():
            document.fail((), f"its side file {file} is missing. Keep that folder with the cassette, or record again.")
        data = read_bytes(file)
        total += len(data)
        if len(data) > MAX_BYTES or total > 8 * MAX_BYTES:
            document.fail((), f"side files may have {MAX_BYTES // 2**20} MiB each, and eight times that in all.")
        return base64.b64encode(data).decode()

    return map_text(document.value, lambda text: _REFERENCE.sub(fetch, text))

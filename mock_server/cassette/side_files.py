"""Large base64 values live in files named by their hash, in a folder beside the cassette."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from looptape.mock_server.cassette.document import MAX_BYTES, SIDE_FILE, Document, read_bytes
from looptape.mock_server.wire.json_values import map_text

_LEAST = 8192
_BASE64 = re.compile(rf"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{{{_LEAST},}}={{0,2}}")
_REFERENCE = re.compile(SIDE_FILE + "([0-9a-f]{32})>")


def folder_of(cassette: Path) -> Path:
    return cassette.with_suffix(".files")


def extract(value: Any, files: dict[str, bytes]) -> Any:
    """A copy with references in place of large base64 values, which are added to `files`."""

    def refer(found: re.Match[str]) -> str:
        data = base64.b64decode(found[0]) if len(found[0]) % 4 == 0 else b""
        if base64.b64encode(data).decode() != found[0]:
            return found[0]
        name = hashlib.sha256(data).hexdigest()[:32]
        files[name] = data
        return f"{SIDE_FILE}{name}>"

    return map_text(value, lambda text: _BASE64.sub(refer, text) if len(text) >= _LEAST else text)


def with_side_files(document: Document) -> Any:
    """The document's value with its references replaced by what they refer to."""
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
        if len(data) > MAX_BYTES or (total := total + len(data)) > 8 * MAX_BYTES:
            document.fail((), f"side files may have {MAX_BYTES // 2**20} MiB each, and eight times that in all.")
        return base64.b64encode(data).decode()

    return map_text(document.value, lambda text: _REFERENCE.sub(fetch, text))

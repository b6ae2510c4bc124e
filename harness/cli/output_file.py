"""A file that a flag asks for, such as a report."""

import os
from pathlib import Path

from looptape.harness.cli.terminal import fail


def check_output(flag: str, file: Path, cassette: str) -> None:
    """Exit if the file is the cassette, which may not have been recorded yet."""
    try:
        is_cassette = file.samefile(cassette)
    except OSError:
        is_cassette = os.path.realpath(file) == os.path.realpath(cassette)
    if is_cassette:
        fail(f"{flag} would overwrite the cassette {file}")


def write_output(file: Path, content: bytes) -> None:
    """Write the file, with any folder that it needs. Exits if it cannot."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")

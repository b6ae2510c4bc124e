"""A file that a flag asks for, such as a report."""

import itertools
import os
from pathlib import Path

from looptape.harness.cli.terminal import fail, say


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
    from looptape.mock_server.for_harness import write_report

    try:
        copy = write_report(file, content, mark)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")
    if copy:
        say(f"looptape: A copy of the file that {file} replaced is at {copy}", stderr=True)


def write_page(file: Path, content: bytes) -> None:
    from looptape.mock_server.for_harness import PAGE_MARK

    write_output(file, content, PAGE_MARK)


def write_new(file: Path, content: bytes) -> Path:
    """Write a file that a person may go on to edit. If its name is taken, a number is added. Returns its path."""
    numbered = (file.with_stem(f"{file.stem}-{number}") for number in itertools.count(2))
    free = next(one for one in itertools.chain([file], numbered) if not one.exists() or one.read_bytes() == content)
    write_output(free, content, content)
    return free

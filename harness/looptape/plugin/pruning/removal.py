"""Move a recording and its side files out of the cassette folder."""

import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

PRUNED_FOLDER = ".looptape-pruned"

_SIDE_FILE_NAME = re.compile("[0-9a-f]{32}")


def new_destination(root: Path) -> Path:
    """Make an empty folder for what one run prunes. Git ignores it."""
    parent = root / PRUNED_FOLDER
    parent.mkdir(exist_ok=True)
    (parent / ".gitignore").write_text("*\n")
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


def move(cassette: Path, target: Path) -> None:
    """Move a recording with its side files, so that it loads at `target`.

    A side file also stays behind if a cassette of the same stem refers to it, as `s.yml` beside `s.yaml` may.
    """
    side_folder = cassette.with_suffix(".files")
    side_files = [file for file in side_folder.glob("*") if _SIDE_FILE_NAME.fullmatch(file.name)]
    target.parent.mkdir(parents=True, exist_ok=True)
    for file in side_files:
        target.with_suffix(".files").mkdir(exist_ok=True)
        shutil.copy2(file, target.with_suffix(".files"))
    shutil.move(cassette, target)
    if not side_files or side_folder.is_symlink():  # Cassettes anywhere may share a linked folder.
        return
    siblings = [file for file in cassette.parent.iterdir() if file.stem.casefold() == cassette.stem.casefold()]
    texts = [file.read_bytes().replace(b"\0", b"") for file in siblings if file.is_file()]  # UTF-16 has the zeros.
    for file in side_files:
        if not any(file.name.encode() in text for text in texts):
            file.unlink()
    with suppress(OSError):  # It is not empty.
        side_folder.rmdir()

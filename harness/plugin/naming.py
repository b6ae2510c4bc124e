"""The file name of a test's own cassette.

It is the same on every system and whichever tests are selected. No two tests share one, even where case is ignored.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

import pytest

from looptape.harness.plugin.cases import undrilled_name

_TEST_FOLDERS = ("tests", "test")
_MAX_LENGTH = 100


def default_name(item: pytest.Item) -> Path:
    """`tests/unit/test_a.py::TestB::test_c[d]` has `unit/test_a/TestB.test_c-d.yaml`."""
    function = getattr(item, "originalname", item.name)
    nodes = [node for node in item.listchain() if isinstance(node, pytest.Class)]
    names = [*((node.name, node.parent) for node in nodes), (function, item.parent)]
    stem = ".".join(_distinct(name, dir(getattr(parent, "obj", None))) for name, parent in names)
    case = undrilled_name(item).removeprefix(function)
    exact = f"{stem}-{case[1:-1]}" if case else stem
    portable = re.sub(r"[^A-Za-z0-9_.-]+", "_", exact)[:_MAX_LENGTH]
    if portable != exact or case != case.lower():
        portable = _tagged(portable.rstrip("_"), exact)
    return module_folder(item.path, item.config.rootpath) / f"{portable}.yaml"


def module_folder(file: Path, root: Path) -> Path:
    if not file.is_relative_to(root):
        way = os.path.relpath(file, root) if file.drive == root.drive else file
        return Path(_tagged(file.stem, Path(way).as_posix()))
    parts = file.relative_to(root).parts
    names = [_distinct(name, _entries(root.joinpath(*parts[:n]))) for n, name in enumerate(parts[:-1])]
    names.append(_distinct(file.stem, [Path(name).stem for name in _entries(file.parent)]))
    if parts[0] in _TEST_FOLDERS:
        rivals = ("", *_TEST_FOLDERS[: _TEST_FOLDERS.index(parts[0])])
        if not any(root.joinpath(rival, *parts[1:]).exists() for rival in rivals):
            del names[0]
    return Path(*names)


def _entries(folder: Path) -> list[str]:
    return [entry.name for entry in folder.iterdir()]


def _distinct(name: str, neighbours: Iterable[str]) -> str:
    """Of names that differ only in case, the one in lower case stays as it is."""
    lower = name.lower()
    clashes = name != lower and any(other != name and other.lower() == lower for other in neighbours)
    return _tagged(name, name) if clashes else name


def _tagged(name: str, exact: str) -> str:
    return f"{name}-{hashlib.sha256(exact.encode(errors='backslashreplace')).hexdigest()[:8]}"

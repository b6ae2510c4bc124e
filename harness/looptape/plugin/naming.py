"""Name a test's own cassette, and show a file's name to the user.

A cassette's name is the same on every system and whichever tests are selected. No two tests share one, even where
case is ignored.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import pytest

from looptape.plugin import settings
from looptape.plugin.drill_cases import undrilled_name
from looptape.plugin.parameters import secrets_in_id
from looptape.plugin.secrets import CASES

_TEST_FOLDERS = ("tests", "test")
_MAX_LENGTH = 100
_SPELLINGS: pytest.StashKey[dict[object, dict[str, set[str]]]] = pytest.StashKey()
"""Each list of neighbours that has been read, grouped by `_by_lower_case`."""
_NUMBERS: pytest.StashKey[dict[str, int]] = pytest.StashKey()

_Place = TypeVar("_Place")


def default_name(item: pytest.Item) -> Path:
    """Return the name of a test's own cassette, inside the cassette folder.

    `tests/unit/test_a.py::TestB::test_c[d]` has `unit/test_a/TestB.test_c-d.yaml`. A case whose id holds a secret
    is numbered, as in `test_c-secret.2.yaml`. A file that exists under either name is used, since another machine may
    have a dummy in the secret's place.
    """
    spelled = _name_with(item, undrilled_name(item).removeprefix(getattr(item, "originalname", item.name)))
    folder = settings.cassette_folder(item.config)
    if not undrilled_name(item).endswith("]") or (folder / spelled).exists():
        return spelled
    numbered = _name_with(item, f"[secret.{_case_number(item)}]")
    if secrets_in_id(item) or (folder / numbered).exists():
        return numbered
    return spelled


def _case_number(item: pytest.Item) -> int:
    """Return the place of a case among those of its test, from 1. Its drills have the same."""
    cases = item.stash.get(CASES, [item])
    numbers = cases[0].stash.setdefault(_NUMBERS, {})
    if not numbers:
        for case in cases:
            numbers.setdefault(undrilled_name(case), len(numbers) + 1)
    return numbers.get(undrilled_name(item), 0)


def _name_with(item: pytest.Item, parameters: str) -> Path:
    """Return the name for a test with these parameters, which are in brackets."""
    function = getattr(item, "originalname", item.name)
    classes = [node for node in item.listchain() if isinstance(node, pytest.Class)]
    names = [_distinct(node.name, _members, node.parent, item.config) for node in classes]
    names.append(_distinct(function, _members, item.parent, item.config))
    exact = ".".join(names)
    if parameters:
        exact += f"-{parameters[1:-1]}"
    portable = re.sub(r"[^A-Za-z0-9_.-]+", "_", exact)[:_MAX_LENGTH]
    if portable != exact or parameters != parameters.lower():
        portable = _with_hash(portable.rstrip("_"), exact)
    return module_folder(item.path, item.config) / f"{portable}.yaml"


def module_folder(file: Path, config: pytest.Config) -> Path:
    """Return the folder for a test module's cassettes, inside the cassette folder.

    A leading `tests` or `test` is dropped, unless another module would then have the same folder.
    """
    root = config.rootpath
    if not file.is_relative_to(root):
        location = file
        if file.drive == root.drive:
            location = Path(os.path.relpath(file, root))
        return Path(_with_hash(file.stem, location.as_posix()))
    parts = file.relative_to(root).parts
    names = [_distinct(name, _entries, root.joinpath(*parts[:depth]), config) for depth, name in enumerate(parts[:-1])]
    names.append(_distinct(file.stem, _stems, file.parent, config))
    if parts[0] in _TEST_FOLDERS:
        preferred_folders = ("", *_TEST_FOLDERS[: _TEST_FOLDERS.index(parts[0])])
        if not any(root.joinpath(folder, *parts[1:]).exists() for folder in preferred_folders):
            del names[0]
    return Path(*names)


def may_have_module(folder: Path, config: pytest.Config) -> bool:
    """True if there is a module whose `module_folder` this may be, or if a hash in its name hides where to look."""
    if any(re.search("-[0-9a-f]{8}$", part) for part in folder.parts):
        return True
    return any((config.rootpath / top / f"{folder}.py").exists() for top in ("", *_TEST_FOLDERS))


def display_path(file: Path, config: pytest.Config) -> str:
    """Return a path relative to the folder in which pytest was started, if it is inside."""
    start = config.invocation_params.dir
    if file.is_relative_to(start):
        return str(file.relative_to(start))
    return str(file)


def _members(node: object) -> list[str]:
    """Return the names in the module or the class that a pytest node stands for."""
    return dir(getattr(node, "obj", None))


def _entries(folder: Path) -> list[str]:
    return [entry.name for entry in folder.iterdir()]


def _stems(folder: Path) -> list[str]:
    return [entry.stem for entry in folder.iterdir()]


def _distinct(name: str, neighbours: Callable[[_Place], list[str]], place: _Place, config: pytest.Config) -> str:
    """Add a hash to a name that differs from a neighbour only in case. One in lower case stays as it is.

    The neighbours in each place are listed once in a run.
    """
    lower = name.lower()
    if name == lower:
        return name
    known = config.stash.setdefault(_SPELLINGS, {})
    if (neighbours, place) not in known:
        known[neighbours, place] = _by_lower_case(neighbours(place))
    if known[neighbours, place].get(lower, set()) - {name}:
        return _with_hash(name, name)
    return name


def _by_lower_case(names: Iterable[str]) -> dict[str, set[str]]:
    spellings: dict[str, set[str]] = {}
    for name in names:
        spellings.setdefault(name.lower(), set()).add(name)
    return spellings


def _with_hash(name: str, exact: str) -> str:
    """Append a short hash of `exact` to a name."""
    digest = hashlib.sha256(exact.encode(errors="backslashreplace")).hexdigest()
    return f"{name}-{digest[:8]}"

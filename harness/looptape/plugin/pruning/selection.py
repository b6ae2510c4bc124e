"""Find the project's test modules, and tell whether the command line left any tests out."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

_NARROWING_FLAGS = {
    "keyword": "-k",
    "markexpr": "-m",
    "lf": "--lf",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
    "stepwise": "--stepwise",
    "collectonly": "--collect-only",
    "setupplan": "--setup-plan",
    "setuponly": "--setup-only",
}


def why_narrowed(config: pytest.Config) -> str | None:
    """Return what on the command line left tests out, or None if nothing did."""
    for option, flag in _NARROWING_FLAGS.items():
        if config.getoption(option, None):
            return f"{flag} was given"
    if any("::" in argument for argument in config.args):
        return "tests were selected by name"
    if config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        return None
    chosen = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    for top in _test_paths(config):
        if not _within(top, chosen):
            for file in _python_files(top, config):
                if is_test_module(file, config) and not _within(file, chosen):
                    return f"the paths given leave out {file.name}"
    return None


def _python_files(top: Path, config: pytest.Config) -> Iterator[Path]:
    """Yield the Python files under `top`, in the folders that pytest would enter."""
    if top.is_file():
        yield top
    skipped_patterns = [*config.getini("norecursedirs"), "__pycache__"]
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not any(map(Path(folder, name).match, skipped_patterns))]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def is_test_module(file: Path, config: pytest.Config) -> bool:
    return any(map(file.match, config.getini("python_files")))


def _test_paths(config: pytest.Config) -> list[Path]:
    """Return the places that pytest searches when it is given none: `testpaths`, or else the root."""
    root = config.rootpath
    found: list[Path] = []
    for entry in map(Path, config.getini("testpaths")):
        if entry.is_absolute() or (root / entry).exists():
            found.append(root / entry)
        else:
            found += root.glob(str(entry))
    return found or [root]


def _within(path: Path, places: list[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, places))

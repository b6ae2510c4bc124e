"""Learn which YAML files this process opens, whoever opens them, without importing the server."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

SUFFIXES = (".yaml", ".yml")

_watchers: dict[object, set[str]] = {}


def watch(files: set[str]) -> Callable[[], None]:
    """Adds the `identity` of each to `files`. Returns what ends that."""
    _install()
    token = object()
    _watchers[token] = files

    def stop() -> None:
        _watchers.pop(token, None)

    return stop


def identity(file: str | Path) -> str:
    """The same for every name that a file may go by."""
    return os.path.realpath(file).casefold()


@cache
def _install() -> None:
    """Once, because an audit hook cannot be removed."""
    sys.addaudithook(_heard)


def _heard(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watchers:
        with suppress(OSError, TypeError, ValueError):  # A descriptor, or a name that `open` will refuse.
            if (name := os.fsdecode(arguments[0])).lower().endswith(SUFFIXES):
                for files in list(_watchers.values()):
                    files.add(identity(name))

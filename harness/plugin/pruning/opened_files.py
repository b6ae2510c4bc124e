"""Notice which YAML files this process opens, through an audit hook."""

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
    """Add to `files` the `identity` of each YAML file that is opened from now on. Returns a function that stops it."""
    _install_audit_hook()
    token = object()
    _watchers[token] = files

    def stop() -> None:
        _watchers.pop(token, None)

    return stop


def identity(file: str | Path) -> str:
    """Return a key that is the same for every name that a file may go by."""
    return os.path.realpath(file).casefold()


@cache
def _install_audit_hook() -> None:
    """Install the hook only once, because it cannot be removed."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watchers:
        with suppress(OSError, TypeError, ValueError):  # A descriptor, or a name that `open` will refuse.
            if (name := os.fsdecode(arguments[0])).lower().endswith(SUFFIXES):
                for files in list(_watchers.values()):
                    files.add(identity(name))

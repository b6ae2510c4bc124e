"""Notice which YAML files this process reads.

looptape counts the cassettes that it loads. To see what other code opens takes an audit hook, which slows the whole
process for good, and so is only for `--tape-prune`.
"""

import os
import sys
from collections import Counter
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


def load_counts() -> Counter[str]:
    """Return how often looptape has loaded each file so far, without importing the server to ask."""
    if "_looptape_server.cassette.load" not in sys.modules:
        return Counter()
    from _looptape_server.cassette.load import LOAD_COUNTS

    return LOAD_COUNTS.copy()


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

"""Tell pytest's plugin of each tape that starts, so that it can keep the tape's secrets out of its reports.

The plugin imports this on every run, so it imports nothing of the server.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _looptape_server.core import Core

WATCHERS: list[Callable[[Core], None]] = []


def announce(core: Core) -> None:
    for watcher in WATCHERS:
        watcher(core)

"""One event loop thread for all the servers of a process, so that starting one costs only a socket."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

THREAD_NAME = "looptape"

_loops: dict[int, asyncio.AbstractEventLoop] = {}
_lock = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """Return this process's event loop, starting its thread on first use."""
    with _lock:
        if os.getpid() not in _loops:  # A forked child has its parent's loop, but not its thread.
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name=THREAD_NAME, daemon=True).start()
        return _loops[os.getpid()]


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the event loop's thread, and wait for its result."""
    return asyncio.run_coroutine_threadsafe(work, _loop()).result()


def is_server_thread() -> bool:
    """True on the event loop's own thread, where the recorder's requests come from."""
    return threading.current_thread().name == THREAD_NAME

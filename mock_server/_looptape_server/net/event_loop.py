"""One event loop thread for all the servers of a process, so that starting one costs only a socket.

The loop shares the process with the code under test, which may freeze the clock, fork, or turn threads into greenlets.
"""

import asyncio
import os
import selectors
import socket
import sys
import threading
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from _looptape_server.model import real_time
from _looptape_server.net.forks import in_forked_child

T = TypeVar("T")

THREAD_NAME = "looptape"


class _AsyncioState(NamedTuple):
    """What asyncio keeps for each thread of the operating system, and so for all of that thread's greenlets at once."""

    loop: asyncio.AbstractEventLoop | None = None
    generator_hooks: tuple[Any, ...] = (None, None)

    def swap(self) -> "_AsyncioState":
        """Make this the thread's state, and return the one that it replaces."""
        replaced = _AsyncioState(asyncio._get_running_loop(), sys.get_asyncgen_hooks())
        asyncio._set_running_loop(self.loop)
        sys.set_asyncgen_hooks(*self.generator_hooks)
        return replaced


class _Selector:
    """The default selector, except that its loop does not count as running while it waits.

    Under gevent or eventlet the loop's thread is a greenlet. The test runs during the wait, and may start its own loop.
    """

    def __init__(self) -> None:
        self.outside = _AsyncioState()
        """The state of whatever else runs on the loop's thread."""
        self._selector = selectors.DefaultSelector()
        self._pid = os.getpid()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._selector, name)

    @contextmanager
    def stepping_aside(self) -> Iterator[None]:
        """Let other greenlets run, with their own state."""
        inside = self.outside.swap()
        try:
            yield
        finally:
            self.outside = inside.swap()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        with self.stepping_aside():
            events = self._selector.select(timeout)
            while os.getpid() != self._pid:  # Unlike a thread, a greenlet lives on in a forked child.
                threading.Event().wait(3600)
            return events


class _ServerLoop(asyncio.SelectorEventLoop):
    """An event loop that keeps the real time."""

    def __init__(self) -> None:
        self._waiting = _Selector()
        self._get_ident = threading.get_ident
        super().__init__(cast(selectors.BaseSelector, self._waiting))

    def time(self) -> float:
        return real_time.monotonic()

    def run_forever(self) -> None:
        self._waiting.outside = _AsyncioState().swap()
        super().run_forever()

    def start_thread(self, thread: threading.Thread) -> None:
        with self._waiting.stepping_aside():
            thread.start()
            if threading.get_ident is not self._get_ident:
                thread.join()  # Threads became greenlets after this loop was made, and its selector lets none run.

    def release_sockets(self) -> None:
        """Drop a forked child's copies of the sockets, which would stay open after the parent has closed them.

        Closing them through asyncio would unregister them in the parent too, since the two share one epoll.
        """
        with socket.socket() as unconnected:
            for descriptor in self._waiting.get_map():
                os.dup2(unconnected.fileno(), descriptor, inheritable=False)


class _ServerThread:
    """Starts the loop on first use, and again in a forked child, which inherits the loop but not its thread."""

    def __init__(self) -> None:
        self._loop: _ServerLoop | None = None
        self._lock = threading.Lock()
        self._inherited: list[_ServerLoop] = []  # Kept, since a loop that is collected closes its sockets.
        in_forked_child(self._leave_to_parent)

    def loop(self) -> _ServerLoop:
        with self._lock:
            if self._loop is None:
                self._loop = _ServerLoop()
                threading.Thread(target=self._loop.run_forever, name=THREAD_NAME, daemon=True).start()
            return self._loop

    def _leave_to_parent(self) -> None:
        self._lock = threading.Lock()
        if loop := self._loop:
            self._loop = None
            self._inherited.append(loop)
            loop.release_sockets()


_THREAD = _ServerThread()


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the event loop's thread, and wait for its result."""
    future = asyncio.run_coroutine_threadsafe(work, _THREAD.loop())
    while not future.done():
        wait([future], timeout=0.05)  # gevent takes an endless wait for an unpatched thread to be a deadlock.
    return future.result()


def start_thread(work: Callable[[], None], name: str) -> None:
    """Start a thread from the event loop's own."""
    _THREAD.loop().start_thread(threading.Thread(target=work, name=name, daemon=True))


def is_server_thread() -> bool:
    """True on the event loop's own thread, where the recorder's requests come from."""
    return threading.current_thread().name == THREAD_NAME


@types.coroutine
def _next_turn() -> Generator[None]:
    yield


async def sleep(seconds: float) -> None:
    """Wait like `asyncio.sleep`, which tests patch to skip their own retries' pauses."""
    if seconds <= 0:
        await _next_turn()
        return
    over = asyncio.Event()
    timer = asyncio.get_running_loop().call_later(seconds, over.set)
    try:
        await over.wait()
    finally:
        timer.cancel()

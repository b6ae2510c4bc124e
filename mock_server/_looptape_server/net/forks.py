"""Locks that are safe across a fork. A child has one thread, so a lock that another held would never be released."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from weakref import WeakSet

_locks: "WeakSet[threading.RLock]" = WeakSet()
_registry = threading.RLock()
_held = ExitStack()


def fork_safe_lock() -> threading.RLock:
    """Return a lock that a fork waits for, so that the child finds it free and what it guards whole.

    Do not take one of them while holding another.
    """
    lock = threading.RLock()
    with _registry:
        _locks.add(lock)
    return lock


def in_forked_child(callback: Callable[[], None]) -> None:
    """Call `callback` in each child, right after the fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=callback)


def _acquire_all() -> None:
    _registry.acquire()
    for lock in list(_locks):
        _held.enter_context(lock)


def _release_all() -> None:
    _held.close()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)

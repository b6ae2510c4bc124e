"""Step around pyfakefs, under which the SDKs cannot be imported and the project's cassettes do not exist."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def real_files() -> Iterator[None]:
    """Pause pyfakefs, if it is on."""
    patcher = _active_patcher()
    if patcher is None:
        yield
        return
    patcher.pause()
    try:
        yield
    finally:
        patcher.resume()


def _active_patcher() -> Any:
    patcher_class = getattr(sys.modules.get("pyfakefs.fake_filesystem_unittest"), "Patcher", None)
    patcher = getattr(patcher_class, "PATCHER", None)
    return patcher if getattr(patcher, "is_patching", False) else None

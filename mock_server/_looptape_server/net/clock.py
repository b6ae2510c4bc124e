"""The real time, in a process whose tests freeze or patch it."""

import asyncio
import types
from collections.abc import Generator

from _looptape_server.model.real_time import monotonic as monotonic
from _looptape_server.model.real_time import now as now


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

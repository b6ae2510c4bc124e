"""The reference tool loop, to use or to copy. It needs an SDK client and msgspec, and nothing else of looptape.

Read `logic.py` first: it makes every decision. `drivers.py` does the waiting, sync or async.
"""

from .drivers import arun, run
from .values import Result, Usage

__all__ = ["Result", "Usage", "arun", "run"]

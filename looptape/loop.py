"""The reference tool loop. Its code is in `harness/loop`."""

import sys

from looptape.harness import loop
from looptape.harness.loop import Result, Usage, arun, run

__all__ = ["Result", "Usage", "arun", "run"]

sys.modules[__name__] = loop  # One module under both names, so that patching either patches both.

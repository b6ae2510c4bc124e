"""Drills: variants of a cassette that an agent already passes, each of which looks for one hole in its loop.

`catalog.py` lists them. `variants.py` derives their replies, `limits.py` says where they apply, and `judges.py`
decides how a run went.
"""

from looptape.harness.drills.catalog import DRILLS, chosen
from looptape.harness.drills.drill import AgentTraits, Drill, Outcome, Verdict

__all__ = ["DRILLS", "AgentTraits", "Drill", "Outcome", "Verdict", "chosen"]

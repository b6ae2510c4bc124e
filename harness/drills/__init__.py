"""Drills: variants of a cassette that an agent already passes, each of which looks for one hole in its loop.

`catalog.py` lists them. `variants.py` derives their replies, `limits.py` says where they apply, and `judges.py`
decides how a run went.
"""

from harness.drills.catalog import DRILLS, chosen
from harness.drills.drill import Drill, Habits, Outcome, Verdict

__all__ = ["DRILLS", "Drill", "Habits", "Outcome", "Verdict", "chosen"]

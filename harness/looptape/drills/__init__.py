"""Drills: variants of a cassette that an agent already passes, each of which looks for one hole in its loop.

`drill` defines a drill, and `catalog` lists them all. Each is put together from three modules: `limits` says where it
applies, `variants` derives its replies by editing a `script`, and `judges` decides how a run went. `side_calls` keeps
it to one conversation. `runner` runs an agent against one, for the command. Under pytest, the plugin does that.
"""

from looptape.drills.catalog import DRILLS, chosen
from looptape.drills.drill import AgentTraits, Drill, Outcome, Verdict

__all__ = ["DRILLS", "AgentTraits", "Drill", "Outcome", "Verdict", "chosen"]

"""List the recordings whose test is gone, and move them away for `--tape-prune`.

`hooks` follows the run and decides at its end. Nothing is listed unless `selection` finds that no test was left out.
`ownership` holds the rule that says which recordings are unused, and `removal` moves them.
"""

from looptape.plugin.pruning.hooks import Pruning

__all__ = ["Pruning"]

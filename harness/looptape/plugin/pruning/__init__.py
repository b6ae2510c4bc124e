"""List the recordings that no test uses, and move them away for `--tape-prune`.

`hooks` follows the run and decides at its end. Nothing is listed unless `selection` finds that no test was left out.
`claims` holds what the run was seen to use, with the help of `opened_files`, and `sources` reads what the project's
code could use in another run. From both, `ownership` tells the unused recordings from the doubtful, and `removal` moves
the unused.
"""

from looptape.plugin.pruning.hooks import Pruning

__all__ = ["Pruning"]

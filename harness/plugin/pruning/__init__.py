"""List the recordings that no test uses, and delete them for `--tape-prune`.

`hooks` follows the run and decides at its end. Nothing is listed unless `selection` finds that no test was left out.
`ownership` then picks the recordings that no test claims, by its marker, by its source, or by opening the file, which
`opened_files` notices.
"""

from looptape.harness.plugin.pruning.hooks import Pruning

__all__ = ["Pruning"]

"""Deep drills: every change that a provider can make to a happy path, at every place, judged from outside.

`catalog` lists the drills. Each makes one of the `changes` at a `site`, which is a reply of the plain script with what
the plain run showed of it. A case is a few such mutations, and `cases` turns one into a cassette. `baseline` learns
from the plain runs what varies anyway. A case's run, with those that it is compared with, is a `trial`, which `judges`
and `output_judges` decide. `session` runs cases and shrinks them, `findings` groups them by cause, and `saving` writes
one as YAML.
"""

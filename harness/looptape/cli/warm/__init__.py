"""Warm runs: import a Python command's third-party modules once, and fork for each run.

`python_command` takes the command apart. `bootstrap` is a script for the command's own interpreter: it first runs the
program once to list what that imports, and is then started again to import those modules and fork on request.
`fork_server` is this process's end of that. `agreement` decides whether a warm run can stand in for a cold one.
"""


class StaysCold(Exception):
    """Warm runs cannot be used. The message says why."""

"""The pytest plugin. Each module listed here is one part of it.

They load on every pytest run, so they import the server only once a test asks for a tape.
"""

pytest_plugins = [
    "harness.plugin.settings",
    "harness.plugin.offline",
    "harness.plugin.flags",
    "harness.plugin.marker",
    "harness.plugin.fixtures",
    "harness.plugin.verdict",
    "harness.plugin.drills",
    "harness.plugin.saves",
    "harness.plugin.pruning",
    "harness.plugin.html_report",
]

"""`looptape rules`: list what a request is checked for."""

import json
from itertools import groupby

import click

from looptape.cli.terminal import fail, say

_LEGEND = (
    "A status is a refusal. With `answers`, the request is answered, and looptape warns or fails the test.\n"
    "`looptape rules WORD` shows some rules with their fixes."
)


@click.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--json", "as_json", is_flag=True, help="Print the rules as JSON.")
def rules(words: tuple[str, ...], as_json: bool) -> None:
    """List the rules, each with its id, its status or severity, and its condition.

    With WORDs, show in full those whose id, API or provider has them all, as in `looptape rules gemini schema`.
    """
    from msgspec import to_builtins

    from _looptape_server.model.wording import suggest
    from _looptape_server.providers.listing import entries

    known = list(entries())
    found = [entry for entry in known if all(word.lower() in f"{entry.source} {entry.id}" for word in words)]
    if not found:
        likely = suggest("-".join(words), [entry.id for entry in known])
        fail(f"no rule has {' '.join(words)!r} in its id. {likely or '`looptape rules` lists them all.'}")
    if as_json:
        say(json.dumps(to_builtins(found), indent=1))
        return
    for source, group in groupby(found, lambda entry: entry.source):
        say(source, style="bold")
        for entry in group:
            say(f"  {entry.id} ({entry.action}): {entry.condition}")
            if words and entry.fix:
                say(f"    Fix: {entry.fix}")
                say(f"    The evidence is {entry.evidence}.", style="dim")
    if not words:
        say(_LEGEND, style="dim")

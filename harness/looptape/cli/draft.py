"""`looptape draft`: write a first script from what a program asks for."""

from pathlib import Path
from typing import Any

import click

from looptape.cli.shared_options import server_options, session_options
from looptape.cli.terminal import fail


@click.command()
@click.argument("cassette", type=click.Path(path_type=Path))
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@session_options
@server_options(replays=False)
def draft(cassette: Path, command: tuple[str, ...], **options: Any) -> None:
    """Run COMMAND with no key, and write CASSETTE from what it asks for.

    The script calls each offered tool, and then answers. None of your tools runs until you play it.
    """
    from looptape.cli.draft_session import run_draft

    if cassette.exists() or cassette.is_symlink():
        fail(f"{cassette} exists, and a draft replaces nothing. Choose another name, or delete it.")
    raise SystemExit(run_draft(cassette, command, **options))

"""`looptape drill`: find the holes in any program's tool loop."""

from typing import Any

import click

from looptape.harness.cli.shared_options import server_options


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--only", multiple=True, metavar="NAME", help="Run this drill and no others. May be repeated.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="End a run that takes longer.",
)
@click.option("--cold", is_flag=True, help="Start a new interpreter for each run of a Python command.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
@server_options()
def drill(
    cassette: str, command: tuple[str, ...], only: tuple[str, ...], timeout: float, as_json: bool, **options: Any
) -> None:
    """Run COMMAND against variants of a CASSETTE that it passes.

    The command's real tools run, many times. Exits 1 if the plain cassette or any drill fails.
    """
    from looptape.harness.cli.drill_session import run_drills

    raise SystemExit(run_drills(cassette, command, only, timeout, as_json, **options))

"""`looptape run`: run any program against a cassette."""

from pathlib import Path
from typing import Any

import click

from looptape.cli.outputs import check_output
from looptape.cli.record import upstream_option
from looptape.cli.shared_options import server_options, session_options

_FILE = click.Path(path_type=Path, dir_okay=False, readable=False, writable=True)


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--record",
    type=click.Choice(["none", "missing", "changed", "all", "accept", "learn"]),
    default="none",
    show_default=True,
    help="When to record. The cassette is saved only if the command exits 0 with no errors.",
)
@upstream_option
@session_options
@server_options()
@click.option("--report", "report_file", type=_FILE, metavar="FILE.html", help="Write the inspector's page of the run.")
@click.option("--calls", "calls_file", type=_FILE, metavar="FILE.json", help="Write the calls as JSON.")
def run(cassette: str, command: tuple[str, ...], **options: Any) -> None:
    """Run COMMAND with the SDKs pointed at CASSETTE.

    Exits with the command's status, or with 1 if that is 0 and there were errors.
    """
    from looptape.cli.session import run_session

    if options["upstream"] and options["record"] == "none":
        raise click.UsageError("--upstream is for recording. Add --record missing, changed or all.")
    for flag, file in (("--report", options["report_file"]), ("--calls", options["calls_file"])):
        if file:
            check_output(flag, file, cassette)
    if options["report_file"] and options["report_file"] == options["calls_file"]:
        raise click.UsageError("--report and --calls name the same file. Give each its own.")
    raise SystemExit(run_session(cassette, command, **options))

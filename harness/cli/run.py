"""`looptape run`: run any program against a cassette."""

import click

from looptape.harness.cli.record import upstream_option


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--record",
    type=click.Choice(["none", "missing", "changed", "all", "accept"]),
    default="none",
    show_default=True,
    help="When to record. The cassette is saved only if the command exits 0 with no errors.",
)
@upstream_option
def run(cassette: str, command: tuple[str, ...], record: str, upstream: str | None) -> None:
    """Run COMMAND with both SDKs pointed at CASSETTE.

    Exits with the command's status, or with 1 if that is 0 and there were errors.
    """
    from looptape.harness.cli.session import run_session

    if upstream and record == "none":
        raise click.UsageError("--upstream is for recording. Add --record missing, changed or all.")
    raise SystemExit(run_session(cassette, command, record, upstream))

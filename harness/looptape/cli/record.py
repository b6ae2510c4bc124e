"""`looptape record`: record a command, or whatever calls a proxy."""

from typing import Any

import click

from looptape.cli.outputs import OutputCassette
from looptape.cli.serve import DEFAULT_PORT, serve_until_stopped
from looptape.cli.shared_options import server_options, session_options
from looptape.cli.terminal import failing_on_bad_cassette


def _parse_upstream(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    if url is None:
        return None
    from _looptape_server.recording.destination import check_origin

    try:
        return check_origin(url)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


upstream_option = click.option(
    "--upstream",
    metavar="URL",
    callback=_parse_upstream,
    help="The server to record from. Default: your base URL, or each provider's own.",
)


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@upstream_option
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"The proxy's port. Default: {DEFAULT_PORT}. 0 picks a free one."
)
@session_options
@server_options(replays=False)
def record(cassette: str, command: tuple[str, ...], port: int | None, **options: Any) -> None:
    """Record COMMAND to CASSETTE, or with no command, be a proxy until stopped.

    A command's recording is saved if it exits 0 with no errors. The proxy prints its URL as the first line on stdout,
    and saves after each answer, but leaves an existing CASSETTE as it is until a call has succeeded.
    """
    from looptape.cli.session import run_session

    if command and port is not None:
        raise click.UsageError("--port is for the proxy. A command is given a free port, through its environment.")
    if command:
        raise SystemExit(run_session(cassette, command, record="all", **options))
    if any([options.pop("texts"), options.pop("service")]):
        raise click.UsageError("--say and --service are for a command. Give one after `--`.")
    if port is None:
        port = DEFAULT_PORT
    output = OutputCassette(cassette)
    serve_until_stopped(cassette, "127.0.0.1", port, record="all", **options)
    with failing_on_bad_cassette():
        output.say_outcome("No call was recorded")

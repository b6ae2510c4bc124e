"""`looptape serve`: answer from a cassette until stopped."""

import math
from typing import Any

import click

from looptape.harness.cli.serving import DEFAULT_PORT, serve_until_stopped


def _pace(context: click.Context, parameter: click.Parameter, given: str | None) -> float | str | None:
    if given is None or given == "recorded":
        return given
    try:
        if 0 < float(given) < math.inf:
            return float(given)
    except ValueError:
        pass
    raise click.BadParameter("give tokens a second, such as 40, or the word `recorded`")


def _origins(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    from looptape.mock_server.for_harness import check_cors

    try:
        return [check_cors(origin) for origin in given]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("cassette")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--play",
    type=click.Choice(["once", "repeat", "per-conversation"]),
    help="Default: what the cassette says, or else repeat.",
)
@click.option("--pace", metavar="RATE", callback=_pace, help="Tokens a second for streams, or `recorded`.")
@click.option("--cors", metavar="ORIGIN", multiple=True, callback=_origins, help="Let a page at this origin call.")
@click.option("--token", envvar="LOOPTAPE_TOKEN", help="For the control routes, off loopback. Default: a random one.")
@click.option("--quiet", "-q", is_flag=True, help="Print only the URL and the problems.")
def serve(cassette: str, port: int, host: str, **options: Any) -> None:
    """Serve CASSETTE until stopped, and reload it when it changes.

    The first line on stdout is the URL, and then comes a line a call. Problems go to stderr.
    """
    serve_until_stopped(cassette, host, port, **options)

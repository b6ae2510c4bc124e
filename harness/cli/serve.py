"""`looptape serve`: answer from a cassette until stopped."""

import click

from harness.cli.serving import DEFAULT_PORT, serve_until_stopped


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
@click.option("--quiet", "-q", is_flag=True, help="Print only the URL and the problems.")
def serve(cassette: str, port: int, host: str, play: str | None, quiet: bool) -> None:
    """Serve CASSETTE until stopped.

    The first line on stdout is the URL, and then comes a line a call. Problems go to stderr.
    """
    serve_until_stopped(cassette, host, port, quiet=quiet, play=play)

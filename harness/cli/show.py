"""`looptape show`: a cassette as a transcript."""

import click

from harness.cli.failure import failing_on_bad_cassette
from harness.cli.terminal import say


@click.command()
@click.argument("cassette")
def show(cassette: str) -> None:
    """Print CASSETTE as a transcript, with tokens per call."""
    from harness.cli.listing import listing
    from mock_server.cassette.load import load

    with failing_on_bad_cassette():
        loaded = load(cassette)
    for heading, lines in listing(loaded):
        say(heading, style="bold")
        say("".join(f"  {line}\n" for line in lines))

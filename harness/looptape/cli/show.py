"""`looptape show`: a cassette as a transcript, or as a page."""

from pathlib import Path

import click

from looptape.cli.outputs import check_output, write_page
from looptape.cli.terminal import failing_on_bad_cassette, say


@click.command()
@click.argument("cassette")
@click.option("--html", metavar="FILE", help="Write the inspector to FILE instead, as one self-contained page.")
def show(cassette: str, html: str | None) -> None:
    """Print CASSETTE as a transcript, with tokens and cost per call."""
    from _looptape_server.cassette.load import load
    from _looptape_server.cassette.secrets import scrubber_for
    from _looptape_server.inspector.sessions import cassette_page
    from _looptape_server.redaction.messages import hiding
    from looptape.cli.listing import listing

    with failing_on_bad_cassette():
        loaded = load(cassette)
    if html is not None:
        file = Path(html)
        check_output("--html", file, cassette)
        write_page(file, cassette_page(loaded))
        say(f"Wrote {file}")
        return
    scrubber = scrubber_for(loaded)
    with hiding(lambda: scrubber):
        sections = list(listing(loaded))
    for heading, lines in sections:
        say(heading, style="bold")
        say("".join(f"  {line}\n" for line in lines))

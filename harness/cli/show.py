"""`looptape show`: a cassette as a transcript, or as a page."""

from pathlib import Path

import click

from looptape.harness.cli.output_file import check_output, write_page
from looptape.harness.cli.terminal import failing_on_bad_cassette, say


@click.command()
@click.argument("cassette")
@click.option("--html", metavar="FILE", help="Write the inspector to FILE instead, as one self-contained page.")
def show(cassette: str, html: str | None) -> None:
    """Print CASSETTE as a transcript, with tokens and cost per call."""
    from looptape.harness.cli.listing import listing
    from looptape.mock_server.for_harness import cassette_page, hiding, load, scrubber_for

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

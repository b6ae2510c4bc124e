"""`looptape show`: a cassette as a transcript, or as a page."""

from pathlib import Path

import click

from looptape.harness.cli.terminal import fail, failing_on_bad_cassette, say


@click.command()
@click.argument("cassette")
@click.option("--html", metavar="FILE", help="Write the inspector to FILE instead, as one self-contained page.")
def show(cassette: str, html: str | None) -> None:
    """Print CASSETTE as a transcript, with tokens per call."""
    from looptape.harness.cli.listing import listing
    from looptape.mock_server.for_harness import cassette_page, hiding, load, scrubber_for

    with failing_on_bad_cassette():
        loaded = load(cassette)
    if html is not None:
        _write_page(Path(html), cassette_page(loaded), Path(cassette))
        return
    scrubber = scrubber_for(loaded)
    with hiding(lambda: scrubber):
        sections = list(listing(loaded))
    for heading, lines in sections:
        say(heading, style="bold")
        say("".join(f"  {line}\n" for line in lines))


def _write_page(file: Path, content: bytes, cassette: Path) -> None:
    """Write the HTML page to `file`, unless that is the cassette itself."""
    try:
        if file.exists() and file.samefile(cassette):
            fail(f"--html would overwrite the cassette {file}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")
    say(f"Wrote {file}")

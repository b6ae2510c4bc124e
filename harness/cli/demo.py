"""`looptape demo`: the product at work, with no key and no network."""

import click


@click.command()
def demo() -> None:
    """Run bundled tool loops through both real SDKs, and print their transcripts."""
    from harness.cli.scenes import play

    play()

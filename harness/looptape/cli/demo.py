"""`looptape demo`: the product at work, with no key and no network."""

import click

from looptape.cli.serve import DEFAULT_PORT, serve_until_stopped


@click.command()
@click.option("--serve", is_flag=True, help="Play every bundled cassette on one server, and leave its inspector up.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="For --serve.")
def demo(serve: bool, port: int) -> None:
    """Run bundled tool loops through both real SDKs, and print their transcripts."""
    from looptape.cli import demo_loops

    if serve:
        serve_until_stopped(None, "127.0.0.1", port, on_start=demo_loops.play_on)
    else:
        demo_loops.play()

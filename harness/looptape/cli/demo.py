"""`looptape demo`: the product at work, with no key and no network."""

import click

from looptape.cli.serve import DEFAULT_PORT, serve_until_stopped


@click.command()
@click.option("--serve", is_flag=True, help="Play the bundled loops on one server, and leave its inspector up.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="For --serve.")
@click.option("--chat", is_flag=True, help="Chat with a script that plays anew at each turn.")
def demo(serve: bool, chat: bool, port: int) -> None:
    """Run bundled tool loops through both real SDKs, and print their transcripts."""
    from looptape.cli import demo_loops

    if serve and chat:
        raise click.UsageError("--serve and --chat are two demos. Choose one.")
    if chat:
        demo_loops.chat()
    elif serve:
        serve_until_stopped(None, "127.0.0.1", port, on_start=demo_loops.play_on)
    else:
        demo_loops.play()

"""`looptape serve`: answer from a cassette until stopped."""

from __future__ import annotations

import errno
import shlex
import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from harness.cli.failure import fail, failing_on_bad_cassette
from harness.cli.terminal import say, say_problem

if TYPE_CHECKING:
    from mock_server import Problem, Request


@click.command()
@click.argument("cassette")
@click.option("--port", type=click.IntRange(0, 65535), default=4815, show_default=True, help="0 picks a free one.")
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
    from threading import Lock

    from mock_server.standalone import Standalone

    printing = Lock()

    def on_request(request: Request, problems: list[Problem]) -> None:
        with printing:
            if not quiet:
                say(_line(request))
            for problem in problems:
                say_problem(problem)

    with failing_on_bad_cassette():
        server = Standalone(cassette, host=host, port=port, play=play, on_request=on_request)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        with printing:  # A client that is already waiting must not get its line out before the URL.
            try:
                server.start()
            except (OSError, UnicodeError, TypeError) as error:
                fail(_cannot_listen(error, host, port))
            say(server.url)
            if not quiet:
                say(_exports(server.url), style="dim", stderr=True)
        while True:
            time.sleep(1)
    server.stop()


def _cannot_listen(error: Exception, host: str, port: int) -> str:
    if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        return f"port {port} is in use. Choose another with --port, or pass --port 0 for a free one."
    return f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}"


def _exports(url: str) -> str:
    from harness.environment import variables

    wanted = variables(url)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in wanted.items() if value is not None]
    if unset := [name for name, value in wanted.items() if value is None]:
        lines.append(f"unset {' '.join(unset)}")
    return "\n".join(["# Serving until Ctrl-C. To point a program here:", *lines])


def _line(request: Request) -> str:
    from mock_server import Call
    from mock_server.wording import clip

    status = request.status or "dropped"
    if not isinstance(request, Call):
        return f"{request.method} {clip(request.path)} {status}"
    words = [f"call {request.number} {request.api} {status}"]
    if request.stream:
        words.append("streamed")
    if request.retry:
        words.append(f"retry {request.retry}")
    if request.tool_calls:
        words.append(f"-> {clip(', '.join(call.name for call in request.tool_calls))}")
    return " ".join(words)

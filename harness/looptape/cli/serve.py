"""`looptape serve`: answer from a cassette until stopped. `record` and `demo` keep their servers up the same way."""

from __future__ import annotations

import errno
import gc
import math
import shlex
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from looptape.cli.shared_options import server_options
from looptape.cli.terminal import fail, failing_on_bad_cassette, say, say_problem

if TYPE_CHECKING:
    from _looptape_server import Problem, Request
    from _looptape_server.cassette.load import Source
    from _looptape_server.standalone import Standalone

DEFAULT_PORT = 4815

_ALWAYS_AUTO = [{"auto": True, "times": "forever"}]


def _parse_pace(context: click.Context, parameter: click.Parameter, given: str | None) -> float | str | None:
    if given is None or given == "recorded":
        return given
    try:
        if 0 < float(given) < math.inf:
            return float(given)
    except ValueError:
        pass
    raise click.BadParameter("give tokens a second, such as 40, or the word `recorded`")


def _parse_origins(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    from _looptape_server.net.access import check_cors

    try:
        return [check_cors(origin) for origin in given]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("cassette", required=False)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--pace", metavar="RATE", callback=_parse_pace, help="Tokens a second for streams, or `recorded`.")
@click.option(
    "--cors", metavar="ORIGIN", multiple=True, callback=_parse_origins, help="Let a page at this origin call."
)
@click.option("--token", envvar="LOOPTAPE_TOKEN", help="For the control routes, off loopback. Default: a random one.")
@click.option("--quiet", "-q", is_flag=True, help="Print only the URL and the problems.")
@server_options()
def serve(cassette: str | None, port: int, host: str, **options: Any) -> None:
    """Serve CASSETTE until stopped, and reload it when it changes. With none, answer every request with `auto`.

    The first line on stdout is the URL, and then comes a line a call. Problems go to stderr.
    """
    serve_until_stopped(_ALWAYS_AUTO if cassette is None else cassette, host, port, **options)


def serve_until_stopped(
    cassette: Source | None,
    host: str,
    port: int,
    *,
    quiet: bool = False,
    allow: Collection[str] = (),
    on_start: Callable[[Standalone], None] | None = None,
    **options: Any,
) -> None:
    """Run a server until a signal comes, printing each request and its problems, except those in `allow`.

    `options` are those of a `Standalone`. `on_start` runs once the server is up.
    """
    from threading import RLock

    from _looptape_server.standalone import Standalone
    from looptape.cli.child import stop_signals

    printing = RLock()
    is_recording = "record" in options

    def on_request(request: Request, problems: list[Problem]) -> None:
        with printing:
            if not quiet:
                say(_request_line(request))
            for problem in problems:
                if problem.rule not in allow:
                    say_problem(problem)

    def on_news(news: str) -> None:
        with printing:
            say(news, style="yellow", stderr=True)

    with failing_on_bad_cassette():
        server = Standalone(cassette, host=host, port=port, on_request=on_request, on_news=on_news, **options)
    # This process is ours. By default, the collector would run several times within each long request.
    gc.set_threshold(20_000)
    for number in {signal.SIGINT, signal.SIGTERM, *stop_signals()}:
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        with printing:  # A client that is already waiting must not get its line out before the URL.
            try:
                server.start()
            except (OSError, UnicodeError, TypeError) as error:
                fail(_cannot_listen(error, host, port))
            say(server.url)
            if not quiet:
                activity = "Recording" if is_recording else "Serving"
                say(_shell_exports(server.url, activity), style="dim", stderr=True)
        if on_start:
            on_start(server)
        if not quiet or server.token:
            say(f"# The inspector is at {server.inspector_url}", stderr=True)
        while True:
            time.sleep(0.25)
            server.refresh()
    with suppress(KeyboardInterrupt), failing_on_bad_cassette():
        if is_recording and not all(request.status for request in server.requests):
            on_news("Waiting for the upstream to finish its answers. Press Ctrl-C again to drop them.")
        server.stop()


def _cannot_listen(error: Exception, host: str, port: int) -> str:
    """Explain why the server could not start."""
    if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        return f"port {port} is in use. Choose another with --port, or pass --port 0 for a free one."
    return f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}"


def _shell_exports(url: str, activity: str) -> str:
    """Return the shell lines that point a program at `url`."""
    from looptape.intercept.environment import variables

    wanted = variables(url, clouds=False)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in wanted.items() if value is not None]
    if unset := [name for name, value in wanted.items() if value is None]:
        lines.append(f"unset {' '.join(unset)}")
    return "\n".join([f"# {activity} until Ctrl-C. To point a program here:", *lines])


def _request_line(request: Request) -> str:
    """Summarize a request on one line, for the log."""
    from _looptape_server import Call
    from _looptape_server.model.wording import clip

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

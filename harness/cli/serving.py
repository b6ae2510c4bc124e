"""Keep a server running until a signal comes, and print what it is asked."""

from __future__ import annotations

import errno
import shlex
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from looptape.harness.cli.child import stop_signals
from looptape.harness.cli.failure import fail, failing_on_bad_cassette
from looptape.harness.cli.terminal import say, say_problem

if TYPE_CHECKING:
    from looptape.mock_server import Problem, Request
    from looptape.mock_server.for_harness import Standalone

DEFAULT_PORT = 4815


def serve_until_stopped(
    cassette: str | None,
    host: str,
    port: int,
    *,
    quiet: bool = False,
    then: Callable[[Standalone], None] | None = None,
    **options: Any,
) -> None:
    """`options` are those of a `Standalone`. `then` runs once the server is up."""
    from threading import RLock

    from looptape.mock_server.for_harness import Standalone

    printing = RLock()

    def on_request(request: Request, problems: list[Problem]) -> None:
        with printing:
            if not quiet:
                say(_line(request))
            for problem in problems:
                say_problem(problem)

    def on_news(news: str) -> None:
        with printing:
            say(news, style="yellow", stderr=True)

    with failing_on_bad_cassette():
        server = Standalone(cassette, host=host, port=port, on_request=on_request, on_news=on_news, **options)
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
                say(_exports(server.url, "Recording" if "record" in options else "Serving"), style="dim", stderr=True)
        if then:
            then(server)
        if not quiet or server.token:
            say(f"# The inspector is at {server.inspector_url}", stderr=True)
        while True:
            time.sleep(0.25)
            server.refresh()
    with suppress(KeyboardInterrupt), failing_on_bad_cassette():
        if "record" in options and not all(request.status for request in server.requests):
            on_news("Waiting for the upstream to finish its answers. Press Ctrl-C again to drop them.")
        server.stop()


def _cannot_listen(error: Exception, host: str, port: int) -> str:
    if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        return f"port {port} is in use. Choose another with --port, or pass --port 0 for a free one."
    return f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}"


def _exports(url: str, activity: str) -> str:
    from looptape.harness.intercept.environment import variables

    wanted = variables(url, clouds=False)
    lines = [f"export {name}={shlex.quote(value)}" for name, value in wanted.items() if value is not None]
    if unset := [name for name, value in wanted.items() if value is None]:
        lines.append(f"unset {' '.join(unset)}")
    return "\n".join([f"# {activity} until Ctrl-C. To point a program here:", *lines])


def _line(request: Request) -> str:
    from looptape.mock_server import Call
    from looptape.mock_server.model.wording import clip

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

"""One URL that outlasts tapes, and leads to whichever is the innermost."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from harness import guard
from harness.environment import pointing_at
from mock_server import MockServer
from mock_server.edges.listener import Listener
from mock_server.messages import Answer, Incoming, Relay
from mock_server.problem import Problem, own_problem
from mock_server.wording import clip

_HINT = (
    'Mark the test with `@pytest.mark.cassette("name.yaml")`, or use the `tape` fixture. '
    "At import, or in a fixture wider than a test, put the call inside `with Tape(...)`."
)

_urls: list[str] = []


@contextmanager
def front_door(on_stray: Callable[[Problem], None]) -> Iterator[None]:
    """Open it, and point the environment at it. `on_stray` is told of each request that finds no tape open."""

    def handle(incoming: Incoming) -> Answer | Relay:
        if watch := guard.innermost():
            return watch.server._handle(incoming)
        message = f"{incoming.method} {clip(incoming.path, 200)} came while no tape was open"
        problem = own_problem("no-cassette", message, _HINT)
        on_stray(problem)
        return guard.refusal(problem, incoming.path, incoming.headers)

    with closing(Listener(handle)) as listener, guard.sparing(listener.url), pointing_at(listener.url):
        _urls.append(listener.url)
        try:
            yield
        finally:
            _urls.remove(listener.url)


def way_to(server: MockServer) -> str:
    """The URL to put in the environment while this server is the innermost tape."""
    return _urls[-1] if _urls else server.url

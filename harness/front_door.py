"""One URL that outlasts tapes, and leads to whichever is the innermost."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from msgspec.structs import replace

from harness.environment import pointing_at
from harness.guard import between_tapes, innermost, refusal, stray
from mock_server import MockServer
from mock_server.edges.listener import Listener
from mock_server.messages import Answer, Incoming, Relay
from mock_server.problem import Problem
from mock_server.wording import clip

# An async client outlasts each test's event loop, and would try an idle connection that belongs to a closed one.
_ONE_USE = {"connection": "close"}

_urls: list[str] = []


@contextmanager
def front_door(on_stray: Callable[[Problem], None]) -> Iterator[None]:
    """Open it, and point the environment at it. `on_stray` is told of each request that finds no tape open."""

    def handle(incoming: Incoming) -> Answer | Relay:
        if watch := innermost():
            answer = watch.server._handle(incoming)
        else:
            on_stray(problem := stray(f"{incoming.method} {clip(incoming.path, 200)} came"))
            answer = refusal(problem, incoming.path, incoming.headers)
        if isinstance(answer, Relay):
            return replace(answer, added_to_answer=_ONE_USE)
        return replace(answer, headers=answer.headers | _ONE_USE)

    with closing(Listener(handle)) as listener, between_tapes(listener.url, on_stray), pointing_at(listener.url):
        _urls.append(listener.url)
        try:
            yield
        finally:
            _urls.remove(listener.url)


def way_to(server: MockServer) -> str:
    """The URL to put in the environment while this server is the innermost tape."""
    return _urls[-1] if _urls else server.url

"""Watch one answer of the upstream as it arrives."""

import re
import threading
from collections.abc import Callable

from msgspec import Struct

from mock_server.cassette.exchanges import with_local_results
from mock_server.cassette.secrets import Scrubber
from mock_server.messages import Answer
from mock_server.problem import Unanswerable, internal_error
from mock_server.sse import Event, EventReader

_KEPT = ("request-id", "x-request-id", "retry-after", "x-should-retry", "content-disposition")
_PASSED_ON = re.compile(r"content-type|retry-after-ms|(anthropic|x)-ratelimit-[a-z-]+|openai-(processing-ms|version)")


class Heard(Struct):
    """An upstream's whole answer."""

    status: int = 0
    content_type: str = ""
    headers: dict[str, str] = {}
    """Those that a cassette keeps."""
    body: bytes = b""
    events: list[Event] | None = None
    seconds: tuple[float, float] = (0, 0)


class Relaying:
    """Calls `done` or `failed`, once, under the pipeline's lock."""

    def __init__(
        self,
        lock: threading.RLock,
        scrubber: Scrubber,
        done: Callable[[Heard], None],
        failed: Callable[[Unanswerable], Answer],
        is_last: Callable[[Event], bool] = lambda event: False,
    ) -> None:
        self._lock, self._scrubber, self._done, self._failed, self._is_last = lock, scrubber, done, failed, is_last
        self._heard = Heard()
        self._chunks: list[bytes] = []
        self._reader = EventReader()
        self.settled = False

    def begin(self, status: int, headers: list[tuple[str, str]], seconds: float) -> dict[str, str]:
        with self._lock:
            self._scrubber.learn(headers)
        given = {name.lower(): value for name, value in headers if value.isascii() and value.isprintable()}
        heard = self._heard
        heard.status, heard.seconds = status, (round(seconds, 2), 0)
        heard.content_type = given.get("content-type", "application/json")
        heard.headers = {name: self._scrubber.text(given[name]) for name in _KEPT if name in given}
        if status == 200 and heard.content_type.startswith("text/event-stream"):
            heard.events = self._reader.events
        return {name: value for name, value in given.items() if name in _KEPT or _PASSED_ON.fullmatch(name)}

    def feed(self, data: bytes, seconds: float) -> None:
        """A client may move on at the last event, so that is logged before the client gets it."""
        self._chunks.append(data)
        if self._heard.events is not None:
            self._reader.feed(data)
            if self._reader.events and self._is_last(self._reader.events[-1]):
                self.finish(seconds)

    def finish(self, seconds: float) -> bytes:
        heard = self._heard
        if not self.settled:
            self.settled = True
            heard.body = with_local_results(b"".join(self._chunks))
            heard.seconds = heard.seconds[0], round(max(0, seconds - heard.seconds[0]), 2)
            with self._lock:
                try:
                    self._done(heard)
                except Exception as error:
                    self._failed(internal_error(error))
        return heard.body

    def fail(self, why: str) -> Answer:
        self.settled = True
        hint = "Check the upstream and the network, and record again."
        with self._lock:
            return self._failed(Unanswerable("upstream-failed", self._scrubber.text(why), hint))

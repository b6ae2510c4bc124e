"""A server that runs until someone stops it."""

import os
import secrets
from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec.structs import replace

from mock_server.call import Call, Request
from mock_server.cassette.document import CassetteError
from mock_server.cassette.load import Cassette, Source, load
from mock_server.edges.listener import Listener
from mock_server.gate import CONTROL, Gate, is_loopback
from mock_server.log import Log
from mock_server.messages import Answer, Incoming, Relay
from mock_server.problem import Problem
from mock_server.reply import Reply
from mock_server.server import MockServer

LOG_CAP = 48 * 2**20
"""The bytes that the log and the server-held history may take together."""


class Standalone(MockServer):
    """Repeats its cassette, follows changes to its file, and keeps only so much of its log.

    `on_request` is told of each request and its problems, and `on_news` of anything else that a person should know.
    """

    def __init__(
        self,
        cassette: Source | None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        pace: float | Literal["recorded"] | None = None,
        cors: Iterable[str] = (),
        token: str | None = None,
        on_request: Callable[[Request, list[Problem]], None] | None = None,
        on_news: Callable[[str], None] = lambda news: None,
        **options: Any,
    ) -> None:
        if not is_loopback(host) and options.get("record", "none") != "none":
            raise ValueError("a recorder holds your key, so it listens on loopback only")
        self._address, self._pace, self._on_request, self._on_news = (host, port), pace, on_request, on_news
        self._file = cassette if isinstance(cassette, str | os.PathLike) else None
        self._seen = self._stamp()
        super().__init__(cassette, **options)
        self.token = None if is_loopback(host) else token or secrets.token_urlsafe(18)
        self._gate = Gate(cors, self.token, on_news)
        if self._pipeline.recorder:
            self._pipeline.recorder.as_it_goes, self._file = True, None

    @property
    def inspector_url(self) -> str:
        return f"{self.url}{CONTROL}/" + (f"?token={self.token}" if self.token else "")

    def switch(self, cassette: Source) -> None:
        """Play another cassette from the top. The log stays."""
        loaded = self._prepared(load(cassette))
        with self._lock:
            self._pipeline.player.switch(loaded)
            self._pipeline.log.version += 1

    def refresh(self) -> None:
        """Take up a change to the cassette's file."""
        with self._lock:
            if self._file is None or (stamp := self._stamp()) == self._seen:
                return
            self._seen = stamp
            try:
                self.switch(self._file)
                news, self._pipeline.notice = f"Reloaded {self._file}.", ""
            except CassetteError as error:
                news = self._pipeline.notice = f"{error}\nThe last good cassette is still being served."
        self._on_news(news)

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = os.stat(self._file or "")  # noqa: PTH116 (it runs for every request)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _handle(self, incoming: Incoming) -> Answer | Relay:
        self.refresh()
        dropped = self._pipeline.log.dropped
        answer = super()._handle(incoming)
        if not dropped and self._pipeline.log.dropped:
            self._on_news(f"The log has reached {LOG_CAP // 2**20} MiB. From now on, the oldest requests are dropped.")
        return answer

    def _prepared(self, cassette: Cassette) -> Cassette:
        prepared = super()._prepared(cassette)
        return replace(prepared, play=prepared.play or "repeat")

    def _new_log(self) -> Log:
        log = Log(LOG_CAP)
        log.on_settled = self._on_request
        return log

    def _time(self, answer: Answer, reply: Reply, call: Call) -> None:
        if self._pace == "recorded":
            if reply.recorded and reply.recorded.seconds:
                answer.delay, answer.duration = answer.delay or reply.recorded.seconds[0], reply.recorded.seconds[1]
        elif self._pace and answer.streamed:
            answer.duration = call.usage.output_tokens / self._pace

    def _listen(self) -> Listener:
        self._pipeline.pacing = self._time if self._pace else None
        return Listener(self._handle, *self._address)

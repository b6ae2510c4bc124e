"""A server that runs until someone stops it."""

import os
import secrets
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.load import Source, load
from _looptape_server.history.call import Call, Request
from _looptape_server.model.http import HttpRequest, HttpResponse, Relay
from _looptape_server.model.next_steps import ON_OTHER_COMMANDS
from _looptape_server.model.problem import Problem
from _looptape_server.model.reply import Reply
from _looptape_server.net.access import CONTROL, AccessPolicy, is_loopback
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.server import MockServer

LOG_CAP = 48 * 2**20
"""The bytes that the log and the server-held history may take together."""

Self = TypeVar("Self", bound="Standalone")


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
        self._address = (host, port)
        self._pace = pace
        self._on_news = on_news
        self._file = cassette if isinstance(cassette, str | os.PathLike) else None
        self._seen = self._stamp()
        super().__init__(cassette, **options)
        self.token = None if is_loopback(host) else token or secrets.token_urlsafe(18)
        self.core.access = AccessPolicy(cors, self.token, on_news)
        self.core.word_hints(ON_OTHER_COMMANDS)

        state = self.core.state
        state.limit_memory(LOG_CAP)
        state.log.on_finished = on_request
        state.player.default_play = "repeat"
        state.pacing = self._set_timing if pace else None
        if isinstance(state.recorder, LiveRecorder):
            state.recorder.as_it_goes = True
        if state.recorder:
            self._file = None

    @property
    def inspector_url(self) -> str:
        page = f"{self.url}{CONTROL}/"
        return f"{page}?token={self.token}" if self.token else page

    def start(self: Self) -> Self:
        self.core.start(self.handle, *self._address)
        return self

    def handle(self, request: HttpRequest) -> HttpResponse | Relay:
        """Answer a request from the cassette as its file now stands."""
        self.refresh()
        dropped_before = self.core.state.log.dropped
        response = self.core.handle(request)
        if not dropped_before and self.core.state.log.dropped:
            self._on_news(f"The log has reached {LOG_CAP // 2**20} MiB. From now on, the oldest requests are dropped.")
        return response

    def switch(self, cassette: Source) -> None:
        """Play another cassette from the top. The log stays."""
        loaded = load(cassette).extended(self.core.options)
        with self.core.lock:
            self.core.state.switch(loaded)

    def refresh(self) -> None:
        """Take up a change to the cassette's file."""
        with self.core.lock:
            stamp = self._stamp()
            if self._file is None or stamp == self._seen:
                return
            self._seen = stamp
            try:
                self.switch(self._file)
                news = f"Reloaded {self._file}."
                self.core.state.notice = ""
            except CassetteError as error:
                news = f"{error}\nThe last good cassette is still being served."
                self.core.state.notice = news
        self._on_news(news)

    def _stamp(self) -> tuple[int, int, int] | None:
        """Return something that changes whenever the file does."""
        try:
            status = os.stat(self._file or "")  # noqa: PTH116 (it runs for every request)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _set_timing(self, response: HttpResponse, reply: Reply, call: Call) -> None:
        if self._pace == "recorded":
            if reply.recorded and reply.recorded.seconds:
                first_byte, response.duration = reply.recorded.seconds
                response.delay = response.delay or first_byte
        elif self._pace and response.streamed:
            response.duration = call.usage.output_tokens / self._pace

"""A server that runs until someone stops it."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from mock_server.call import Request
from mock_server.cassette.load import Source
from mock_server.edges.listener import Listener
from mock_server.log import Log
from mock_server.problem import Problem
from mock_server.server import MockServer

LOG_CAP = 48 * 2**20
"""The bytes that the log and the server-held history may take together."""


class Standalone(MockServer):
    """`on_request` is told of each request and its problems, on the server's thread."""

    def __init__(
        self,
        cassette: Source | None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        on_request: Callable[[Request, list[Problem]], None] | None = None,
        **options: Any,
    ) -> None:
        self._address, self._on_request = (host, port), on_request
        super().__init__(cassette, **options)
        player, recorder = self._pipeline.player, self._pipeline.recorder
        if recorder:
            recorder.as_it_goes = True
        else:
            player.cassette = replace(player.cassette, play=player.cassette.play or "repeat")

    def _new_log(self) -> Log:
        log = Log(LOG_CAP)
        log.on_settled = self._on_request
        return log

    def _listen(self) -> Listener:
        return Listener(self._pipeline.handle, *self._address)

"""Everything that a server does between a request's last byte and its answer's first."""

import gc
import threading
import time

from mock_server.apis import APIS
from mock_server.apis.api import Api
from mock_server.cassette.load import Cassette
from mock_server.cassette.player import Player
from mock_server.cassette.secrets import Scrubber
from mock_server.clouds import translate
from mock_server.log import Log
from mock_server.messages import Answer, Incoming, Relay
from mock_server.other_requests import OtherRequests
from mock_server.recording.recorder import Recorder
from mock_server.rounds import Pacing, Round

_BY_PATH = {api.path: api for api in APIS.values()}
_LONG_HISTORY = 50_000


class Pipeline:
    def __init__(self, cassette: Cassette, log: Log, lock: "threading.RLock | None" = None) -> None:
        self.log = log
        self.player = Player(cassette, Scrubber(cassette.redact))
        self.recorder: Recorder | None = None
        self.pacing: Pacing | None = None
        self.notice = ""
        """What the inspector shows above the calls."""
        self.lock = lock or threading.RLock()
        """Requests come on the event loop's thread, and replies are added on the test's."""
        self._others = OtherRequests(log, self.player)

    def handle(self, incoming: Incoming) -> Answer | Relay:
        with self.lock:
            if self.recorder or self.player.by_request or self.player.cassette.exchanges:
                self.player.scrubber.learn(incoming.headers.items())
            cloud = None if incoming.path in _BY_PATH else translate(incoming)
            native = cloud.native if cloud else incoming
            if incoming.method == "POST" and (api := _BY_PATH.get(native.path)):
                answer = self._call(api, incoming, native.body)
            else:
                answer = self._others.handle(incoming, native, self.recorder)
            return cloud.back(answer) if cloud and cloud.back and isinstance(answer, Answer) else answer

    def _call(self, api: Api, incoming: Incoming, body: bytes) -> Answer | Relay:
        # A long history is thousands of objects that all die with the call. The collector would take them for
        # long-lived ones and search the whole heap, which makes ten times the turns cost over twenty times as much.
        if paused := len(body) > _LONG_HISTORY and gc.isenabled():
            gc.disable()
        try:
            return Round(api, incoming, self.log, body).play(self.player, self.recorder, int(time.time()), self.pacing)
        finally:
            if paused:
                gc.enable()

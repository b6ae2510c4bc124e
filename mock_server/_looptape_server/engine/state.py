"""What a server knows between requests."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.secrets import scrubber_for
from _looptape_server.engine.log import Log
from _looptape_server.history.bodies import Bodies
from _looptape_server.history.call import Call
from _looptape_server.history.places import Places
from _looptape_server.history.readings import Readings
from _looptape_server.matching.exchange_player import ExchangePlayer
from _looptape_server.matching.player import Player
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpResponse
from _looptape_server.model.reply import Reply
from _looptape_server.providers.endpoints import ResourceStore
from _looptape_server.recording.recorder import Recorder
from _looptape_server.usage.prompt_cache import PromptCache

Pacing = Callable[[HttpResponse, Reply, Call], None]
"""Sets the timing of a response whose reply has no `pace` of its own."""
Director = Callable[[Call, Conversation], Reply]
"""Chooses the reply to each valid request, in place of the cassette. It may wait, and may raise `Unanswerable`."""


class Played(NamedTuple):
    """A cassette, the numbers of the calls that came while it was playing, and the replies that they left."""

    name: str
    calls: range
    unused: list[Reply]


class State:
    """A cassette that is being played, and all that has happened since it started. A reset makes a new one."""

    def __init__(self, cassette: Cassette, log: Log, lock: threading.RLock | None = None) -> None:
        self.log = log
        self.player = Player(cassette, scrubber_for(cassette))
        self.exchanges = ExchangePlayer(self.player)
        self.store = ResourceStore(log.memory)
        self.prompt_cache = PromptCache()
        self.bodies = Bodies()
        self.readings = Readings()
        self.places = Places()
        self.recorder: Recorder | None = None
        self.pacing: Pacing | None = None
        self.director: Director | None = None
        self.notice = ""
        """What the inspector shows above the calls."""
        self.replaced: deque[Played] = deque(maxlen=20)
        """The latest cassettes that answered calls before this one."""
        self.lock = lock or threading.RLock()
        """Held to change any of this: requests come on the event loop's thread, and replies are added on the test's."""
        self.limit_memory(log.cap)

    def playing(self) -> Played:
        """Return how far the cassette has been played."""
        first = self.replaced[-1].calls.stop if self.replaced else 1
        return Played(self.player.cassette.name, range(first, self.log.call_count + 1), self.player.unused())

    def switch(self, cassette: Cassette) -> None:
        """Play another cassette from the top. The log stays."""
        if (played := self.playing()).calls:
            self.replaced.append(played)
        self.player.switch(cassette)
        self.log.version += 1

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let other requests through while the one that holds the lock waits."""
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()

    def limit_memory(self, cap: int | None) -> None:
        """Keep the log to about `cap` bytes, and the stored files and batches to a third as much."""
        self.log.cap = cap
        self.store.cap = cap and cap // 3

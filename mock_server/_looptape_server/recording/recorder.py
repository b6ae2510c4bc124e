"""What every record mode does: carry the old cassette over into a draft, and write that."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.cassette.load import VERSION
from _looptape_server.cassette.vary import Vary
from _looptape_server.matching.player import Match, Player
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import Reply
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.draft import Draft, Entry
from _looptape_server.recording.merge import merge
from _looptape_server.recording.saving import Saver, heading_of
from _looptape_server.recording.writer import Written
from _looptape_server.wire.json_values import JsonObject


class Recorder(ABC):
    """Gathers a new cassette for `file`, from the one that is playing and the calls of a run."""

    relays: ClassVar[bool]
    """Whether requests may go upstream."""

    def __init__(self, file: Path, destination: Destination, player: Player, version: int = VERSION) -> None:
        self.destination = destination
        self.saver = Saver(file)
        self.draft = Draft(heading_of(file), version, player.scrubber)
        self.broken = False
        """Whether the recording lacks something, and so must not replace the cassette."""
        self.partial = False
        """Whether the run may leave calls out, so that an unused recording is not known to be out of date."""
        self._version = version
        self._player = player
        self._old = player.cassette
        self._kept: set[int] = set()
        """The positions of the old replies that are in the draft."""
        self._kept_exchanges: list[Exchange] = []
        for key in destination.keys.values():
            player.scrubber.learn_value(key)

    def note_failure(self) -> None:
        """Note that a request got no response."""
        self.broken = True

    def rematch(self, conversation: Conversation) -> Match | None:
        """Find a reply for a call that equals no recording, and does not go upstream."""
        return None

    def keep_reply(self, match: Match, conversation: Conversation) -> None:
        """Carry a replayed reply of the old cassette over into the new one."""
        if match.position not in self._kept and match.position < len(self._old.replies):
            self._kept.add(match.position)
            self.draft.add(self._entry_for(self._old.replies[match.position], match, conversation))

    def keep_exchange(self, exchange: Exchange, request: JsonObject) -> None:
        """Carry a replayed exchange over into the new cassette. `request` is today's."""
        self._kept_exchanges.append(exchange)
        self.draft.exchanges.append(self._exchange_for(exchange, request))

    @abstractmethod
    def close(self, *, keep: bool) -> None:
        """Save the recording as the cassette, if it is wanted, whole and new."""

    @abstractmethod
    def _entry_for(self, old: Reply, match: Match, conversation: Conversation) -> Entry:
        """Return what the new cassette holds for an old reply that a call has taken."""

    @abstractmethod
    def _exchange_for(self, old: Exchange, request: JsonObject) -> Exchange:
        """Return what the new cassette holds for an old exchange that has been replayed."""

    def _keep_unused_replies(self, positions: Iterable[int]) -> None:
        """Carry over those of these old replies that no call took."""
        for position in positions:
            if position not in self._kept:
                self._kept.add(position)
                reply = self._old.replies[position]
                self.draft.add(Entry(reply, reply.request, position))

    def _keep_unused_exchanges(self) -> None:
        kept = set(map(id, self._kept_exchanges))
        self.draft.exchanges += [exchange for exchange in self._old.exchanges if id(exchange) not in kept]

    def _settings_with(self, vary: Vary | None) -> JsonObject:
        """Return the old cassette's settings, with this as what may vary."""
        if vary and vary.document():
            return {**self._old.settings, "vary": vary.document()}
        return self._old.settings

    def _with_old_lines(self, written: Written) -> Written:
        """Return a written draft in which every line of the file that has not changed is as it was."""
        file = self.saver.file
        old = Draft(heading_of(file), self._version, self._player.scrubber)
        for position, reply in enumerate(self._old.replies):
            old.add(Entry(reply, reply.request, position))
        old.exchanges += self._old.exchanges
        old_text = old.write(self._settings_with(self._old.vary)).text
        with suppress(OSError, UnicodeError):
            return replace(written, text=merge(file.read_text("utf-8-sig"), old_text, written.text))
        return written

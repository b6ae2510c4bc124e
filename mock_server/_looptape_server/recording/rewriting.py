"""Bring a cassette up to date with no upstream: the modes `accept` and `learn`."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.cassette.load import VERSION
from _looptape_server.cassette.vary import Vary, VaryPattern
from _looptape_server.matching import misses
from _looptape_server.matching.difference import describe_difference, differences
from _looptape_server.matching.player import Match, Player
from _looptape_server.matching.varying.learn import measured_durations
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import RecordedRequest, Reply
from _looptape_server.model.wording import clip
from _looptape_server.providers.registry import APIS
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.draft import Entry
from _looptape_server.recording.recorder import Recorder
from _looptape_server.recording.review import Change, added_text, changes, objection, with_echo_of
from _looptape_server.recording.varying import RunFacts, always_varying
from _looptape_server.usage.correction import growth
from _looptape_server.wire.json_values import JsonObject


class Rewriter(Recorder):
    """Replays a cassette to calls that no longer equal it, and saves what it took to make them fit."""

    relays = False
    mode: ClassVar[str]

    def __init__(self, file: Path, destination: Destination, player: Player, version: int = VERSION) -> None:
        super().__init__(file, destination, player, version)
        self.changes: list[Change] = []
        """What has been accepted."""
        self.learned: list[VaryPattern] = []
        self._accepted_values: list[str] = []
        self._run = RunFacts()

    def rematch(self, conversation: Conversation) -> Match | None:
        """Find a reply for a call that equals no recording. Raises `accept-refused` if the nearest no longer fits."""
        match = self._find(conversation)
        if match is None:
            self.broken = True
        return match

    def close(self, *, keep: bool) -> None:
        self._keep_unused_replies(range(len(self._old.replies)))
        self._keep_unused_exchanges()
        if keep and not self.broken and (self.changes or self.learned):
            self.saver.save(self._with_old_lines(self.draft.write(self._settings())))

    @abstractmethod
    def _find(self, conversation: Conversation) -> Match | None:
        """Return the reply that a call gets once the cassette is rewritten."""

    def _entry_for(self, old: Reply, match: Match, conversation: Conversation) -> Entry:
        return Entry(old, old.request, match.position)

    def _exchange_for(self, old: Exchange, request: JsonObject) -> Exchange:
        recordings = self._player.recordings
        if recordings.equal(recordings.comparison.other(old.request), recordings.comparison.other(request)):
            return old
        subject = f"{request['method']} {clip(request['path'])}"
        for difference in differences(old.request, request):
            self.changes.append(Change(subject, describe_difference(difference)))
        return replace(old, request=request)

    def _settings(self) -> JsonObject:
        """Return the new cassette's settings: those of the old one, and what may vary."""
        if self._version == 1:
            return self._old.settings
        vary = self._old.vary
        if vary is None:
            vary = always_varying(self.draft.apis)
        vary |= self._run.vary(" ".join(self._accepted_values), vary, is_recorded_now=False)
        return self._settings_with(vary | Vary(patterns=tuple(self.learned)))


class Accepter(Rewriter):
    """Takes today's changes into the recorded requests."""

    mode = "accept"

    def __init__(self, file: Path, destination: Destination, player: Player) -> None:
        # Accepting changes nothing else, so a cassette in format 1 stays in it.
        version = 1 if player.cassette.vary is None else VERSION
        super().__init__(file, destination, player, version)

    def _find(self, conversation: Conversation) -> Match | None:
        match = self._player.find_by_accepting(conversation)
        if match and match.matched and match.accepted:
            why = objection(match.reply, conversation)
            if why:
                self.broken = True
                raise misses.not_acceptable(why, self._player.next_steps)
        return match

    def _entry_for(self, old: Reply, match: Match, conversation: Conversation) -> Entry:
        if not (old.request and match.accepted):
            return super()._entry_for(old, match, conversation)
        self._note_changes(old.request, match.accepted, conversation)
        reply = self._with_growth(with_echo_of(match.accepted, old), old.request, match.accepted)
        return Entry(reply, match.accepted, match.position)

    def _note_changes(self, recorded: RecordedRequest, accepted: RecordedRequest, conversation: Conversation) -> None:
        views = [self._player.recordings.comparison.view(request) for request in (recorded, accepted)]
        self.changes += [change for change in changes(views[0], views[1], conversation) if change not in self.changes]
        self._accepted_values += added_text(views[0], views[1])

    def _with_growth(self, reply: Reply, recorded: RecordedRequest, accepted: RecordedRequest) -> Reply:
        """Note the tokens that a change adds, since the request which the provider counted is about to be replaced."""
        if reply.recorded is None or reply.recorded.status != 200:
            return reply
        added = reply.recorded.added_tokens + growth(APIS[recorded.api], recorded, accepted, self._player.scrubber)
        return replace(reply, recorded=replace(reply.recorded, added_tokens=added))


class Learner(Rewriter):
    """Adds patterns for the values that vary."""

    mode = "learn"

    def keep_reply(self, match: Match, conversation: Conversation) -> None:
        self._learn(match, conversation)
        super().keep_reply(match, conversation)

    def _find(self, conversation: Conversation) -> Match | None:
        return self._player.find_by_learning(conversation)

    def _learn(self, match: Match, conversation: Conversation) -> None:
        """Note the patterns that a call needed, and those for any duration that its tools have measured."""
        names = {call.key: call.name for call in conversation.calls}
        patterns = list(match.learned)
        for result in conversation.new_results():
            patterns += measured_durations(result.text, names.get(result.key, ""))
        known = self._old.vary.patterns if self._old.vary else ()
        self.learned += [pattern for pattern in dict.fromkeys(patterns) if pattern not in (*known, *self.learned)]

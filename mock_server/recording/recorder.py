"""Decide which requests go upstream, and gather a new cassette from them and from those that are replayed."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from looptape.mock_server.cassette.document import CassetteError
from looptape.mock_server.cassette.exchanges import Exchange
from looptape.mock_server.matching.comparison import recorded_request
from looptape.mock_server.matching.player import Match, Player
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.http import HttpRequest, UpstreamResponse, is_retried
from looptape.mock_server.providers.registry import APIS
from looptape.mock_server.recording.destination import Destination
from looptape.mock_server.recording.draft import Draft, Entry
from looptape.mock_server.recording.entries import exchange_from, reply_from
from looptape.mock_server.recording.saving import heading_of, rescue, save
from looptape.mock_server.wire.json_values import JsonObject


class Attempt(Struct):
    """A request that went upstream, and that an SDK may yet retry."""

    key: int
    retry: int
    entry: Entry | None = None
    superseded: bool = False


class Recorder:
    """Records to `file`.

    `mode` is `all`, `changed`, or `accept`, which takes today's requests for the recorded ones and relays none.
    """

    def __init__(self, file: Path, mode: str, destination: Destination, player: Player) -> None:
        self.file = file
        self.mode = mode
        self.destination = destination
        self.live = mode == "all"
        """Whether every request now goes upstream."""
        self.relays = mode != "accept"
        self.as_it_goes = False
        """Whether to save after each response, as a proxy does."""
        self.broken = False
        """Whether a response is missing from the recording."""
        self.saved = False
        self.rescued: Path | None = None
        """Where the recording is, if it could not become the cassette."""
        self.draft = Draft(heading_of(file), player.cassette.settings, player.scrubber)
        self._player = player
        self._replaces_a_file = file.exists()
        self._attempts: dict[int, Attempt] = {}
        self._kept_positions: set[int] = set()
        self._has_paid = False
        self._has_changed_request = False
        player.scrubber.learn(("api-key", key) for key in destination.keys.values())

    def goes_upstream(self, *, has_reply: bool) -> bool:
        """Decide whether a call is relayed. Once one is, all later ones are, since their history has changed."""
        if self.relays and not has_reply:
            self.live = True
        return self.live

    def note_changed_request(self) -> None:
        """Note that a request which equals no recorded one is being accepted."""
        self._has_changed_request = True

    def note_failure(self) -> None:
        """Note that a request got no response from the upstream. A proxy goes on without it."""
        if not self.as_it_goes:
            self.broken = True

    def keep_reply(self, match: Match, conversation: Conversation) -> None:
        """Carry a replayed reply over into the new cassette, with today's request."""
        reply = match.reply
        if match.position in self._kept_positions or reply.function:
            return
        self._kept_positions.add(match.position)
        if reply.request:
            scrubbed = replace(reply, source=self._player.scrubber.value(reply.source))
            self.draft.add_reply(scrubbed, recorded_request(conversation))
        else:
            self.draft.add_reply(reply, None)

    def keep_exchange(self, exchange: Exchange, request: JsonObject) -> None:
        """Carry a replayed exchange over into the new cassette, with today's request."""
        if not self.relays and request != exchange.request:
            self.note_changed_request()
        self.draft.add_exchange(replace(exchange, request=request))

    def begin(self, request: HttpRequest, retry: int) -> Attempt:
        """Note that a request goes upstream. A retry replaces the attempt before it."""
        attempt = Attempt(hash((request.path, request.body)), retry)
        if retry and (earlier := self._attempts.get(attempt.key)):
            earlier.superseded = True
            self.draft.remove(earlier.entry)
        self._attempts[attempt.key] = attempt
        return attempt

    def add_call(
        self, attempt: Attempt, conversation: Conversation, upstream: UpstreamResponse, despite: Sequence[str]
    ) -> None:
        """Record the response to a call. `despite` are the rules that it broke without the provider minding."""
        if attempt.superseded:
            return
        reply = reply_from(APIS[conversation.api], upstream, despite, self._player.scrubber)
        if attempt.retry and is_retried(upstream.status):  # The SDK has to give up on replay as well.
            reply = replace(reply, source={**reply.source, "times": attempt.retry + 1})
        self._added(attempt, self.draft.add_reply(reply, recorded_request(conversation)), upstream.status)

    def add_exchange(self, attempt: Attempt, request: HttpRequest, upstream: UpstreamResponse) -> None:
        """Record the response to a request that is no model call."""
        if not attempt.superseded:
            exchange = exchange_from(request, upstream, self._player.scrubber)
            self._added(attempt, self.draft.add_exchange(exchange), upstream.status)

    def close(self, *, keep: bool) -> None:
        """Save the recording as the cassette; or, if it may not become that, somewhere else."""
        drops_replies = self.mode == "changed" and self._kept_positions and self._player.unused()
        if not (self._has_paid or self._has_changed_request or drops_replies):
            return
        if keep and not self.broken and not self._has_too_little():
            try:
                save(self.draft, self.file)
                self.saved = True
            except (OSError, CassetteError) as error:
                self.rescued = rescue(self.draft, self.file)
                raise CassetteError(f"{self.file} was not saved: {error}. The recording is at {self.rescued}") from None
        elif self._has_paid:
            self.rescued = rescue(self.draft, self.file)
            print(f"looptape: {self.file} was not saved. The recording is at {self.rescued}", file=sys.stderr)

    def _added(self, attempt: Attempt, entry: Entry, status: int) -> None:
        attempt.entry = entry
        self._has_paid = True
        if not is_retried(status) and self._attempts.get(attempt.key) is attempt:
            del self._attempts[attempt.key]
        if self.as_it_goes and not self._has_too_little():
            self._save_so_far()

    def _has_too_little(self) -> bool:
        """True if a proxy has had no successful call yet. A health check must not cost the old cassette."""
        return self.as_it_goes and self._replaces_a_file and not self.draft.answered

    def _save_so_far(self) -> None:
        try:
            save(self.draft, self.file, check=not self.saved)
            self.saved = True
        except (OSError, CassetteError) as error:
            print(f"looptape: {self.file} cannot be saved yet: {error}", file=sys.stderr)

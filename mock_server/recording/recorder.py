"""Decide which requests go upstream, and gather a new cassette from them and from those that are replayed."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from looptape.mock_server.cassette.document import CassetteError
from looptape.mock_server.cassette.exchanges import Exchange
from looptape.mock_server.cassette.load import load
from looptape.mock_server.matching.comparison import recorded_request
from looptape.mock_server.matching.player import Match, Player
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.http import HttpRequest, Progress, UpstreamResponse, is_retried
from looptape.mock_server.providers.registry import APIS
from looptape.mock_server.recording.destination import Destination
from looptape.mock_server.recording.draft import Draft, Entry
from looptape.mock_server.recording.entries import exchange_from, reply_from
from looptape.mock_server.recording.saving import back_up, heading_of, rescue, save
from looptape.mock_server.recording.writer import Writer
from looptape.mock_server.wire.json_values import JsonObject


class Attempt(Struct, eq=False):
    """A request that went upstream, and that an SDK may yet retry."""

    key: int
    retry: int
    progress: Progress
    position: float = math.inf
    """That of the old recording which it replaces."""
    status: int = 0
    entry: Entry | Exchange | None = None
    superseded: bool = False

    @property
    def may_be_retried(self) -> bool:
        """Whether its client has a reason to try again: an error, or that it gave up waiting."""
        return is_retried(self.status) or self.progress.hung_up


class Recorder:
    """Records to `file`.

    `mode` is `all`, `changed`, or `accept`, which takes today's requests for the recorded ones and relays none.
    """

    def __init__(self, file: Path, mode: str, destination: Destination, player: Player) -> None:
        self.file = file
        self.mode = mode
        self.destination = destination
        self.live = mode == "all"
        """Whether the old recordings have been given up."""
        self.relays = mode != "accept"
        self.as_it_goes = False
        """Whether to save after each response, as a proxy does."""
        self.broken = False
        """Whether the recording lacks something, and so must not replace the cassette."""
        self.partial = mode == "accept"
        """Whether the run may leave calls out, so that an unused recording is not known to be out of date."""
        self.saved = False
        self.rescued: Path | None = None
        """Where the recording is, if it could not become the cassette."""
        self.draft = Draft(heading_of(file), player.cassette.settings, player.scrubber)
        self._player = player
        self._old = player.cassette
        self._replaces_a_file = file.exists()
        self._attempts: dict[int, list[Attempt]] = {}
        self._kept: set[int] = set()
        """The positions of the old replies that are in the draft."""
        self._kept_exchanges: list[Exchange] = []
        self._replaced: set[int] = set()
        """The positions of those that a live call has taken the place of."""
        self._has_paid = False
        self._has_changed_request = False
        for key in destination.keys.values():
            player.scrubber.learn_value(key)

    def goes_upstream(self, match: Match | None) -> bool:
        """Decide whether a call is relayed.

        Once one is, all later ones are, since their history has changed. Only a reply written by hand still plays.
        """
        if match is None:
            self.live = self.relays
            return self.live
        is_by_hand = match.reply.request is None and match.position < len(self._old.replies)
        return self.live and not is_by_hand

    def note_changed_request(self) -> None:
        """Note that a request which equals no recorded one is being accepted."""
        self._has_changed_request = True

    def note_failure(self) -> None:
        """Note that a request got no response from the upstream. A proxy goes on without it."""
        if not self.as_it_goes:
            self.broken = True

    def keep_reply(self, match: Match, conversation: Conversation) -> None:
        """Carry a replayed reply of the old cassette over into the new one, with today's request."""
        if match.position not in self._kept and match.position < len(self._old.replies):
            self._kept.add(match.position)
            request = recorded_request(conversation) if match.reply.request else None
            self.draft.add(Entry(match.reply, request, match.position))

    def keep_exchange(self, exchange: Exchange, request: JsonObject) -> None:
        """Carry a replayed exchange over into the new cassette, with today's request."""
        if not self.relays and request != exchange.request:
            self.note_changed_request()
        self._kept_exchanges.append(exchange)
        self.draft.exchanges.append(replace(exchange, request=request))

    def begin(self, request: HttpRequest, retry: int) -> Attempt:
        """Note that a request goes upstream. A retry replaces the attempt that it repeats.

        Equal requests may be under way at once, so that is one which failed, and never just the latest.
        """
        attempt = Attempt(hash((request.path, request.body)), retry, request.progress)
        equal = self._attempts.setdefault(attempt.key, [])
        if failed := next((one for one in equal if one.retry == retry - 1 and one.may_be_retried), None):
            failed.superseded = True
            attempt.position = failed.position
            equal.remove(failed)
            self.draft.remove(failed.entry)
        equal.append(attempt)
        return attempt

    def begin_call(self, request: HttpRequest, retry: int) -> Attempt:
        """Note that a call goes upstream, in place of the next old recording."""
        attempt = self.begin(request, retry)
        if math.isinf(attempt.position) and (position := self._player.pass_over_recording()) is not None:
            attempt.position = position
            self._replaced.add(position)
        return attempt

    def add_call(
        self, attempt: Attempt, conversation: Conversation, upstream: UpstreamResponse, despite: Sequence[str]
    ) -> None:
        """Record the response to a call. `despite` are the rules that it broke without the provider minding."""
        if attempt.superseded:
            return
        scrubber = self._player.scrubber
        reply = reply_from(APIS[conversation.api], upstream, despite, scrubber)
        if attempt.retry and is_retried(upstream.status):  # The SDK has to give up on replay as well.
            reply = replace(reply, source={**reply.source, "times": attempt.retry + 1})
        attempt.entry = Entry(reply, recorded_request(conversation), attempt.position, scrubber.version)
        self.draft.add(attempt.entry)
        self._added(attempt, upstream.status)

    def add_exchange(self, attempt: Attempt, request: HttpRequest, upstream: UpstreamResponse) -> None:
        """Record the response to a request that is no model call."""
        if not attempt.superseded:
            attempt.entry = exchange_from(request, upstream, self._player.scrubber)
            self.draft.exchanges.append(attempt.entry)
            self._added(attempt, upstream.status)

    def close(self, *, keep: bool) -> None:
        """Save the recording as the cassette; or, if it may not become that, somewhere else."""
        was_replayed = bool(self._kept)
        self._keep_unused()
        drops_replies = was_replayed and len(self._kept) < len(self._old.replies)
        if not (self._has_paid or self._has_changed_request or drops_replies):
            return
        if keep and not self.broken and not self._has_too_little():
            written = self.draft.write()
            try:
                self._save(written, check=True)
            except (OSError, CassetteError) as error:
                raise CassetteError(f"{self.file} was not saved: {error}. {self._rescue(written)}") from None
        elif self._has_paid:
            print(f"looptape: {self.file} was not saved. {self._rescue(self.draft.write())}", file=sys.stderr)

    def _keep_unused(self) -> None:
        """Carry over what no call took: every reply that was written by hand, and after a partial run, the rest too."""
        for position, reply in enumerate(self._old.replies):
            is_wanted = reply.request is None or (self.partial and position not in self._replaced)
            if is_wanted and position not in self._kept:
                self._kept.add(position)
                self.draft.add(Entry(reply, reply.request, position))
        if self.partial:
            kept = set(map(id, self._kept_exchanges))
            self.draft.exchanges += [exchange for exchange in self._old.exchanges if id(exchange) not in kept]

    def _added(self, attempt: Attempt, status: int) -> None:
        attempt.status = status
        self._has_paid = True
        if self.as_it_goes and not self._has_too_little():
            try:
                self._save(self.draft.write_quickly(), check=not self.saved)
            except (OSError, CassetteError) as error:
                print(f"looptape: {self.file} cannot be saved yet: {error}", file=sys.stderr)

    def _has_too_little(self) -> bool:
        """True if a proxy has had no successful call yet. A health check must not cost the old cassette."""
        return self.as_it_goes and self._replaces_a_file and not self.draft.has_answer

    def _save(self, written: Writer, *, check: bool) -> None:
        if not self.saved and self._replaces_a_file and self._may_lose_work():
            print(f"looptape: A copy of the file that it replaced is at {back_up(self.file)}", file=sys.stderr)
        save(written, self.file, check=check)
        self.saved = True

    def _may_lose_work(self) -> bool:
        """True if the old file holds what the new one may never have: replies written by hand, or later calls."""
        if self.mode != "all":
            return False
        if self.as_it_goes or not self.draft.replies:
            return True
        try:
            return not all(reply.request for reply in load(self.file).replies)
        except CassetteError:
            return self.file.is_file() and self.file.stat().st_size > 0

    def _rescue(self, written: Writer) -> str:
        """Keep the recording somewhere else, and return a sentence that says where."""
        try:
            self.rescued = rescue(written, self.file)
        except OSError as error:
            return f"It could not be kept in the temporary folder either: {error.strerror or error}."
        return f"The recording is at {self.rescued}"

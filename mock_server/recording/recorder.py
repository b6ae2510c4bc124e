"""Decide which requests go upstream, and gather a new cassette from them and from those that are replayed."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mock_server.answers import is_retried
from mock_server.apis.api import Provider
from mock_server.cassette.comparison import asked_in
from mock_server.cassette.document import CassetteError
from mock_server.cassette.exchanges import Exchange, describe, scrubbed_body
from mock_server.cassette.player import Cue, Player
from mock_server.messages import Answer, Incoming, Relay, attempt
from mock_server.problem import Unanswerable
from mock_server.recording.destination import Destination
from mock_server.recording.draft import Draft, Entry
from mock_server.recording.entries import from_body, from_stream
from mock_server.recording.relaying import Heard, Relaying
from mock_server.recording.saving import heading_of, rescue, save
from mock_server.reply import Recorded
from mock_server.rounds import Round
from mock_server.wire import Object, decode_or, encode


class _Attempt(Struct):
    """A request that went upstream, and that an SDK may yet retry."""

    entry: Entry | None = None
    superseded: bool = False


class Recorder:
    """`mode` is `all`, `changed`, or `accept`, which takes today's requests for the recorded ones and relays none."""

    def __init__(
        self, file: Path, mode: str, destination: Destination, player: Player, lock: threading.RLock, settings: Object
    ) -> None:
        self.file, self.mode = file, mode
        self.live = mode == "all"
        self.relays = mode != "accept"
        self.as_it_goes = False
        """Whether to save after each answer."""
        self.broken = False
        """Whether an answer is missing from the recording."""
        self.saved = False
        self._replaces = file.exists()
        self.rescued: Path | None = None
        self.draft = Draft(heading_of(file), settings, player.scrubber)
        self._destination, self._player, self._lock = destination, player, lock
        self._attempts: dict[int, _Attempt] = {}
        self._kept: set[int] = set()
        self._paid = self._rewritten = False
        player.scrubber.learn(("api-key", key) for key in destination.keys.values())

    def intercept(self, current: Round, cue: Cue | None) -> Cue | Relay | None:
        if not self.relays:
            self._rewritten |= cue is None
            return cue or self._player.find_nearest(current.conversation)
        if cue and not self.live:
            return cue
        self.live = True
        c, incoming = current.conversation, current.incoming
        # The upstream has never seen what was replayed, or has long forgotten it.
        detached = c.context.held is not None and not c.context.held.upstream
        if detached:
            incoming = replace(incoming, body=encode(current.api.detach(c)))

        def done(heard: Heard) -> Callable[[], Entry]:
            return self._heard_call(current, heard, upstream=not (detached and c.kept_in))

        return self._relay(current.api.provider, incoming, done, current.fail, current.api.ends_stream)

    def replayed(self, current: Round, cue: Cue) -> None:
        if cue.position not in self._kept and not cue.reply.make:
            self._kept.add(cue.position)
            asked = asked_in(current.conversation) if cue.reply.asked else None
            source = self._player.scrubber.value(cue.reply.source) if asked else cue.reply.source
            self.draft.add_reply(replace(cue.reply, source=source), asked)

    def relay_other(
        self,
        provider: Provider,
        incoming: Incoming,
        settle: Callable[[Answer], Answer],
        fail: Callable[[Unanswerable], Answer],
    ) -> Relay:
        """For any endpoint that is not a model's."""

        def done(heard: Heard) -> Callable[[], Entry]:
            settle(Answer(heard.status, {}, [heard.body]))
            scrubber, headers = self._player.scrubber, {"content-type": heard.content_type, **heard.headers}
            body = scrubbed_body(heard.body, heard.events, scrubber)
            return lambda: self.draft.add_exchange(Exchange(describe(incoming, scrubber), heard.status, headers, body))

        return self._relay(provider, incoming, done, fail, lambda event: False)

    def replayed_other(self, exchange: Exchange, request: Object) -> None:
        self._rewritten |= not self.relays and request != exchange.request
        self.draft.add_exchange(replace(exchange, request=request))

    def close(self, *, keep: bool) -> None:
        """Save the recording as the cassette; or, if it may not become that, somewhere else."""
        dropped = self.mode == "changed" and self._kept and self._player.unused()
        if not (self._paid or self._rewritten or dropped):
            return
        if keep and not self.broken and not self._too_little():
            try:
                save(self.draft, self.file)
                self.saved = True
            except (OSError, CassetteError) as error:
                self.rescued = rescue(self.draft, self.file)
                raise CassetteError(f"{self.file} was not saved: {error}. The recording is at {self.rescued}") from None
        elif self._paid:
            self.rescued = rescue(self.draft, self.file)
            print(f"looptape: {self.file} was not saved. The recording is at {self.rescued}", file=sys.stderr)

    def _relay(
        self,
        provider: Provider,
        incoming: Incoming,
        done: Callable[[Heard], Callable[[], Entry]],
        fail: Callable[[Unanswerable], Answer],
        is_last: Callable[[Object | str], bool],
    ) -> Relay:
        """`done` logs an answer, and returns what adds it to the draft."""
        key, this = hash((incoming.path, incoming.body)), _Attempt()
        if attempt(incoming.headers) and (earlier := self._attempts.get(key)):
            earlier.superseded = True
            self.draft.remove(earlier.entry)
        self._attempts[key] = this

        def heard_all(heard: Heard) -> None:
            add = done(heard)
            if this.superseded:
                return
            this.entry, self._paid = add(), True
            if not is_retried(heard.status) and self._attempts.get(key) is this:
                del self._attempts[key]
            if self.as_it_goes and not self._too_little():
                self._save_so_far()

        def failed(error: Unanswerable) -> Answer:
            self.broken |= not self.as_it_goes
            return fail(error)

        try:
            url, headers = self._destination.url(provider, incoming), self._destination.headers(provider, incoming)
        except Unanswerable:
            self.broken |= not self.as_it_goes
            raise
        witness = Relaying(self._lock, self._player.scrubber, heard_all, failed, is_last)
        return Relay(url, incoming.method, headers, incoming.body, witness)

    def _too_little(self) -> bool:
        """A proxy has no verdict to go by, so a health check or a refused key must not cost the old cassette."""
        return self.as_it_goes and self._replaces and not self.draft.answered

    def _save_so_far(self) -> None:
        try:
            save(self.draft, self.file, check=not self.saved)
            self.saved = True
        except (OSError, CassetteError) as error:
            print(f"looptape: {self.file} cannot be saved yet: {error}", file=sys.stderr)

    def _heard_call(self, current: Round, heard: Heard, *, upstream: bool) -> Callable[[], Entry]:
        api, scrubber = current.api, self._player.scrubber
        # A rule stands only if the provider refused as it would have.
        despite = tuple(one.rule.id for one in current.breaches if one.refuses and one.rule.status != heard.status)
        current.judge(heard.status, despite)
        response = decode_or(heard.body, None) if heard.events is None else api.fold(heard.events)
        current.call.response = response
        if heard.status == 200 and isinstance(response, dict):
            current.remember(response, upstream=upstream)
        current.settle(Answer(heard.status, {}, [heard.body]))

        def add() -> Entry:
            recorded = Recorded(api.name, heard.status, heard.headers, seconds=heard.seconds, despite=despite)
            if heard.events is None:
                reply = from_body(api, heard.body, heard.content_type, recorded, scrubber)
            else:
                reply = from_stream(api, heard.events, recorded, scrubber)
            if current.call.retry and is_retried(heard.status):  # The SDK has to give up on replay as well.
                reply = replace(reply, source={**reply.source, "times": current.call.retry + 1})
            return self.draft.add_reply(reply, asked_in(current.conversation))

        return add

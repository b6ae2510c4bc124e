"""Decide which requests go upstream, and gather a new cassette from them and from those that are replayed."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.cassette.load import VERSION, load
from _looptape_server.cassette.vary import Vary, VaryPattern
from _looptape_server.matching import misses
from _looptape_server.matching.comparison import recorded_request
from _looptape_server.matching.difference import describe_difference, differences
from _looptape_server.matching.player import Match, Player
from _looptape_server.matching.varying.learn import measured_durations
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpRequest, Progress, UpstreamResponse, is_retried
from _looptape_server.model.reply import RecordedRequest, Reply
from _looptape_server.model.wording import clip
from _looptape_server.providers.registry import APIS
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.draft import Draft, Entry
from _looptape_server.recording.entries import exchange_from, reply_from
from _looptape_server.recording.merge import merge
from _looptape_server.recording.review import Change, added_text, changes, objection, with_echo_of
from _looptape_server.recording.saving import back_up, heading_of, rescue, save
from _looptape_server.recording.varying import RunFacts, always_varying
from _looptape_server.recording.writer import Written
from _looptape_server.usage.correction import growth
from _looptape_server.wire.json_values import JsonObject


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

    `mode` is `all` or `changed`, or one of two that relay nothing: `accept` takes today's changes into the recorded
    requests, and `learn` adds patterns for the values that vary.
    """

    def __init__(self, file: Path, mode: str, destination: Destination, player: Player) -> None:
        self.file = file
        self.mode = mode
        self.destination = destination
        self.live = mode == "all"
        """Whether the old recordings have been given up."""
        self.relays = mode in ("all", "changed")
        self.as_it_goes = False
        """Whether to save after each response, as a proxy does."""
        self.broken = False
        """Whether the recording lacks something, and so must not replace the cassette."""
        self.partial = not self.relays
        """Whether the run may leave calls out, so that an unused recording is not known to be out of date."""
        self.saved = False
        self.rescued: Path | None = None
        """Where the recording is, if it could not become the cassette."""
        self.refusal = ""
        """Why a run that passed did not replace the cassette."""
        self.copy: Path | None = None
        """Where the file is that it has replaced."""
        self.changes: list[Change] = []
        """What has been accepted."""
        self.learned: list[VaryPattern] = []
        self.run: RunFacts | None = RunFacts()
        """None if the responses were received at another time and place."""
        # Accepting changes nothing else, so a cassette in format 1 stays in it.
        self._version = 1 if mode == "accept" and player.cassette.vary is None else VERSION
        self.draft = Draft(heading_of(file), self._version, player.scrubber)
        self._accepted_values: list[Any] = []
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

    def rematch(self, conversation: Conversation) -> Match | None:
        """Find a reply for a call that equals no recording. Raises `accept-refused` if the nearest no longer fits."""
        if self.mode == "learn":
            match = self._player.find_by_learning(conversation)
        else:
            match = self._player.find_by_accepting(conversation)
        why = objection(match.reply, conversation) if match and match.matched and match.accepted else None
        if match is None or why:
            self.broken = True
        if why:
            raise misses.not_acceptable(why, self._player.next_steps)
        return match

    def note_failure(self) -> None:
        """Note that a request got no response from the upstream. A proxy goes on without it."""
        if not self.as_it_goes:
            self.broken = True

    def keep_reply(self, match: Match, conversation: Conversation) -> None:
        """Carry a replayed reply of the old cassette over into the new one."""
        if self.mode == "learn":
            self._learn(match, conversation)
        if match.position in self._kept or match.position >= len(self._old.replies):
            return
        self._kept.add(match.position)
        old = self._old.replies[match.position]
        if old.request and self.relays:  # The live calls will have today's values, so this one has them too.
            self.draft.add(Entry(match.reply, recorded_request(conversation), match.position))
        elif old.request and match.accepted:
            self._note_changes(old.request, match.accepted, conversation)
            reply = self._with_growth(with_echo_of(match.accepted, old), old.request, match.accepted)
            self.draft.add(Entry(reply, match.accepted, match.position))
        else:
            self.draft.add(Entry(old, old.request, match.position))

    def keep_exchange(self, exchange: Exchange, request: JsonObject) -> None:
        """Carry a replayed exchange over into the new cassette, with today's request."""
        self._kept_exchanges.append(exchange)
        recordings = self._player.recordings
        if self.relays:
            exchange = replace(exchange, request=request)
        elif not recordings.equal(*map(recordings.comparison.other, (exchange.request, request))):
            subject = f"{request['method']} {clip(request['path'])}"
            found = differences(exchange.request, request)
            self.changes += [Change(subject, describe_difference(difference)) for difference in found]
            exchange = replace(exchange, request=request)
        self.draft.exchanges.append(exchange)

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
        for result in conversation.new_results():  # The model may pass a secret on without the label that gave it away.
            text = result.text
            for start, end, _ in scrubber.find(text):
                scrubber.learn_value(text[start:end])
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
        if not (self._has_paid or self.changes or self.learned or drops_replies):
            return
        self.refusal = self._why_worse() or ""
        if keep and not self.broken and not self.refusal and not self._has_too_little():
            written = self._write()
            try:
                self._save(written, check=True)
            except (OSError, CassetteError) as error:
                raise CassetteError(f"{self.file} was not saved: {error}. {self._rescue(written)}") from None
        elif self._has_paid:
            why = f": {self.refusal}" if self.refusal else ""
            print(f"looptape: {self.file} was not saved{why}. {self._rescue(self._write())}", file=sys.stderr)

    def _learn(self, match: Match, conversation: Conversation) -> None:
        """Note the patterns that a call needed, and those for any duration that its tools have measured."""
        names = {call.key: call.name for call in conversation.calls}
        patterns = list(match.learned)
        for result in conversation.new_results():
            patterns += measured_durations(result.text, names.get(result.key, ""))
        known = self._old.vary.patterns if self._old.vary else ()
        self.learned += [pattern for pattern in dict.fromkeys(patterns) if pattern not in (*known, *self.learned)]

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

    def _settings(self) -> JsonObject:
        """Return the new cassette's settings: those of the old one, and what may vary."""
        if self._version == 1:
            return self._old.settings
        vary = self._old.vary or Vary()
        if self.mode == "all":
            vary = Vary(fields=vary.fields, patterns=vary.patterns)
        if self.relays or self._old.vary is None:
            vary |= always_varying({entry.request.api for entry in self.draft.replies if entry.request})
        if self.run:
            new_text = self.draft.request_text() if self.relays else " ".join(self._accepted_values)
            vary |= self.run.vary(new_text, vary, is_recorded_now=self.relays)
        return _with_vary(self._old.settings, vary | Vary(patterns=tuple(self.learned)))

    def _write(self) -> Written:
        """Write the draft. Unless all was recorded anew, the file keeps every line that has not changed."""
        written = self.draft.write(self._settings())
        if self.mode == "all":
            return written
        old = Draft(heading_of(self.file), self._version, self._player.scrubber)
        for position, reply in enumerate(self._old.replies):
            old.add(Entry(reply, reply.request, position))
        old.exchanges += self._old.exchanges
        old_text = old.write(_with_vary(self._old.settings, self._old.vary)).text
        with suppress(OSError, UnicodeError):
            return replace(written, text=merge(self.file.read_text("utf-8-sig"), old_text, written.text))
        return written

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
                self._save(self.draft.write_quickly(self._settings()), check=not self.saved)
            except (OSError, CassetteError) as error:
                print(f"looptape: {self.file} cannot be saved yet: {error}", file=sys.stderr)

    def _has_too_little(self) -> bool:
        """True if a proxy has had no successful call yet. A health check must not cost the old cassette."""
        return self.as_it_goes and self._replaces_a_file and not self.draft.has_answer

    def _why_worse(self) -> str | None:
        """Say why the new recording would be a poor exchange for the one in the file. None if it would not."""
        if not self.relays or self.saved:
            return None
        try:
            old_replies = load(self.file).replies
        except CassetteError:
            return None
        if self.partial and self.mode == "all" and len(old_replies) > len(self.draft.replies):
            return "only some of its tests ran, and the old one is longer"
        old = Counter(reply.recorded.status for reply in old_replies if reply.recorded)
        new = Counter(entry.reply.recorded.status for entry in self.draft.replies if entry.reply.recorded)
        new_errors = new.keys() - old.keys() - {200}
        if new_errors and new[200] < old[200]:
            return f"it has a {min(new_errors)} in place of an answer. To record that, delete the old file first"
        return None

    def _save(self, written: Written, *, check: bool) -> None:
        if not self.saved and self.file.is_file():
            self.copy = back_up(self.file)
            print(f"looptape: A copy of the file that it replaced is at {self.copy}", file=sys.stderr)
        save(written, self.file, check=check)
        self.saved = True

    def _rescue(self, written: Written) -> str:
        """Keep the recording somewhere else, and return a sentence that says where."""
        try:
            self.rescued = rescue(written, self.file)
        except OSError as error:
            return f"It could not be kept in the temporary folder either: {error.strerror or error}."
        return f"The recording is at {self.rescued}"


def _with_vary(settings: JsonObject, vary: Vary | None) -> JsonObject:
    return {**settings, "vary": vary.document()} if vary and vary.document() else settings

"""Record from an upstream: the modes `all` and `changed`."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.cassette.load import load
from _looptape_server.cassette.vary import Vary
from _looptape_server.matching.comparison import recorded_request
from _looptape_server.matching.player import Match, Player
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpRequest, Progress, UpstreamResponse, is_retried
from _looptape_server.model.reply import Reply
from _looptape_server.providers.registry import APIS, OPENAI, Route
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.draft import Entry
from _looptape_server.recording.entries import exchange_from, reply_from
from _looptape_server.recording.recorder import Recorder
from _looptape_server.recording.varying import RunFacts, always_varying
from _looptape_server.recording.writer import Written
from _looptape_server.wire.json_values import JsonObject, without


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


class LiveRecorder(Recorder):
    """Relays requests and records the responses: all of them if `afresh`, and else from the first changed call on."""

    relays = True

    def __init__(self, file: Path, destination: Destination, player: Player, *, afresh: bool) -> None:
        super().__init__(file, destination, player)
        self.live = afresh
        """Whether the old recordings have been given up."""
        self.as_it_goes = False
        """Whether to save after each response, as a proxy does."""
        self.run: RunFacts | None = RunFacts()
        """None if the responses were received at another time and place."""
        self._afresh = afresh
        self._replaces_a_file = file.exists()
        self._attempts: dict[int, list[Attempt]] = {}
        self._replaced: set[int] = set()
        """The positions of the old replies that a live call has taken the place of."""
        self._has_paid = False
        self._at_plain_paths: set[str] = set()
        """Whose copies of OpenAI's APIs were called at OpenAI's own paths."""
        self._at_own_paths: set[str] = set()

    def goes_upstream(self, match: Match | None) -> bool:
        """Decide whether a call is relayed.

        Once one is, all later ones are, since their history has changed. Only a reply written by hand still plays.
        """
        if match is None:
            self.live = True
            return True
        is_by_hand = match.reply.request is None and match.position < len(self._old.replies)
        return self.live and not is_by_hand

    def note_route(self, route: Route) -> None:
        """Note whose copy of OpenAI's API a call was for, if anyone's."""
        if address := route.compatible:
            (self._at_plain_paths if address.is_plain else self._at_own_paths).add(address.table.name)
        elif route.provider is OPENAI and not route.cloud:
            self._at_plain_paths.add(OPENAI.name)

    def note_failure(self) -> None:
        """Note that a request got no response from the upstream. A proxy goes on without it."""
        if not self.as_it_goes:
            self.broken = True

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
        if not (self._has_paid or drops_replies):
            return
        self.saver.refusal = self._why_worse() or ""
        if keep and not self.broken and not self.saver.refusal and not self._has_too_little():
            self.saver.save(self._write())
        elif self._has_paid:
            self.saver.set_aside(self._write())

    def _entry_for(self, old: Reply, match: Match, conversation: Conversation) -> Entry:
        if old.request is None:
            return Entry(old, None, match.position)
        # The live calls will have today's values, so this one has them too.
        return Entry(match.reply, recorded_request(conversation), match.position)

    def _exchange_for(self, old: Exchange, request: JsonObject) -> Exchange:
        return replace(old, request=request)

    def _keep_unused(self) -> None:
        """Carry over what no call took: every reply that was written by hand, and after a partial run, the rest too."""
        replies = self._old.replies
        self._keep_unused_replies(position for position, reply in enumerate(replies) if reply.request is None)
        if self.partial:
            self._keep_unused_replies(position for position in range(len(replies)) if position not in self._replaced)
            self._keep_unused_exchanges()

    def _added(self, attempt: Attempt, status: int) -> None:
        attempt.status = status
        self._has_paid = True
        if self.as_it_goes and not self._has_too_little():
            self.saver.save_so_far(self.draft.write_quickly(self._settings()))

    def _settings(self) -> JsonObject:
        """Return the new cassette's settings: those of the old one, and what may vary."""
        vary = self._old.vary or Vary()
        if self._afresh:
            vary = Vary(fields=vary.fields, patterns=vary.patterns)
        vary |= always_varying(self.draft.apis)
        if self.run:
            vary |= self.run.vary(self.draft.request_text(), vary, is_recorded_now=True)
        return self._with_provider(self._settings_with(vary))

    def _with_provider(self, settings: JsonObject) -> JsonObject:
        """Name the provider that was recorded. Among several, it is the one whose paths will not tell on replay."""
        names = self._at_plain_paths or self._at_own_paths
        if not names:
            return settings
        if len(names) > 1 or OPENAI.name in names:
            return without(settings, "provider")
        return {**settings, "provider": min(names)}

    def _write(self) -> Written:
        written = self.draft.write(self._settings())
        return written if self._afresh else self._with_old_lines(written)

    def _has_too_little(self) -> bool:
        """True if a proxy has had no successful call yet. A health check must not cost the old cassette."""
        return self.as_it_goes and self._replaces_a_file and not self.draft.has_answer

    def _why_worse(self) -> str | None:
        """Say why the new recording would be a poor exchange for the one in the file. None if it would not."""
        if self.saver.saved:
            return None
        try:
            old_replies = load(self.saver.file).replies
        except CassetteError:
            return None
        if self.partial and self._afresh and len(old_replies) > len(self.draft.replies):
            return "only some of its tests ran, and the old one is longer"
        old = Counter(reply.recorded.status for reply in old_replies if reply.recorded)
        new = Counter(entry.reply.recorded.status for entry in self.draft.replies if entry.reply.recorded)
        new_errors = new.keys() - old.keys() - {200}
        if new_errors and new[200] < old[200]:
            return f"it has a {min(new_errors)} in place of an answer. To record that, delete the old file first"
        return None

"""Put today's secrets into a recorded reply, each only where the recording had that same secret."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.recorded import recorded_response
from _looptape_server.cassette.template import split
from _looptape_server.matching.varying.marks import (
    hidden_values,
    marks_in,
    marks_in_reply,
    request_part,
    text_at,
    unescaped,
)
from _looptape_server.matching.varying.origins import moved_origins, secrets_in_request
from _looptape_server.matching.varying.pairing import Pairing, ValuePlace
from _looptape_server.model.reply import Mark, RecordedRequest, Reply
from _looptape_server.providers.registry import APIS
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.redaction.spans import REDACTED
from _looptape_server.wire.json_values import JsonPath, replaced

_PASSWORD_LABEL = re.compile(r"(?i)pass|pwd")


class TodaysSecrets(Struct, frozen=True):
    """The secrets of a call that stands for a recorded request."""

    recorded: RecordedRequest
    """With any changes that are being accepted."""
    sent: RecordedRequest
    place_of: Callable[[int, JsonPath], ValuePlace]
    pairing: Pairing
    scrubber: Scrubber

    def for_reply(self, reply: Reply) -> dict[Mark, str]:
        """Return today's secret for each mark of a reply that is to be filled."""
        marks = marks_in_reply(reply.parts)
        if not (marks and reply.recorded and reply.request):
            return {}
        if reply.recorded.secrets is None:
            return self._beyond_doubt(reply, marks)
        secrets = {}
        for origin in moved_origins(reply.recorded.secrets, reply.request, self.recorded, self.scrubber):
            if origin.target in marks and (secret := self._at(origin.source)):
                secrets[origin.target] = unescaped(secret) if origin.is_escaped else secret
        return secrets

    def _at(self, mark: Mark) -> str | None:
        """Return what stands today in the place of a mark of the recorded request. None if that has been edited."""
        stored = request_part(self.recorded, mark.position)
        if mark not in marks_in(stored, mark.position):
            return None
        recorded_text = text_at(self.scrubber.value(stored), mark.path)
        clear = request_part(self.sent, mark.position)
        text = text_at(self.scrubber.value(clear), mark.path)
        paired = self.pairing.secrets_in(recorded_text, text, self.place_of(mark.position, mark.path))
        hidden = hidden_values(text, text_at(clear, mark.path))
        if len(paired) != mark.of or paired.count(REDACTED) != len(hidden):
            return None
        index = mark.number - 1
        secret = hidden[paired[:index].count(REDACTED)] if paired[index] == REDACTED else paired[index]
        return None if secret == REDACTED else secret

    def _beyond_doubt(self, reply: Reply, marks: list[Mark]) -> dict[Mark, str]:
        """Choose secrets for a reply in format 1 or 2, which does not say where its own came from.

        Only an argument that is nothing but a secret is filled: with the request's one secret, or its one of that name.
        """
        held = [(_label(mark), secret) for mark, secret in secrets_in_request(self.sent, self.scrubber)]
        secrets = {}
        for mark in marks:
            part = reply.parts[mark.position]
            if part.kind != "tool_use" or text_at(part.value, mark.path).removeprefix("Bearer ") != REDACTED:
                continue
            name = _key(mark)
            candidates = {secret for label, secret in held if label == name} or {secret for _, secret in held}
            is_another_kind = _PASSWORD_LABEL.search(name) and not any(_PASSWORD_LABEL.search(one) for one, _ in held)
            if len(candidates) == 1 and not is_another_kind:
                secrets[mark] = candidates.pop()
        return secrets


def with_secrets(reply: Reply, secrets: dict[Mark, str]) -> Reply:
    """Return a recorded reply with these secrets in the place of their marks."""
    if not (secrets and reply.recorded):
        return reply
    parts = list(reply.parts)
    for mark in sorted(secrets, key=lambda mark: -mark.number):  # The last first, so that the others keep their number.
        part = parts[mark.position]
        pieces = text_at(part.value, mark.path).split(REDACTED)
        text = REDACTED.join(pieces[: mark.number]) + secrets[mark] + REDACTED.join(pieces[mark.number :])
        parts[mark.position] = replace(part, value=replaced(part.value, mark.path, text))
    filled = replace(reply, parts=tuple(parts), recorded=replace(reply.recorded, events=None, checksum=""))
    if response := recorded_response(filled):
        readable, _ = split(APIS[reply.recorded.api], response)
        return replace(filled, source=filled.source | readable)
    return filled


def _key(mark: Mark) -> str:
    return next((step for step in reversed(mark.path) if isinstance(step, str)), "")


def _label(mark: Mark) -> str:
    return mark.after or _key(mark)

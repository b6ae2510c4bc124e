"""What a cassette says to answer with, in terms that no provider owns."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Part, PartKind
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import JsonObject, JsonPath, dumps

FaultKind = Literal["drop", "garbage", "fail", "cut_after", "end_after", "error_after", "stall"]
BARE_FAULTS = ("drop", "garbage", "fail")
"""The faults that take no amount."""

CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
"""The stop reasons of a reply that ran out of room."""

STREAM_OPTIONS = "stream_options"
"""In a recording's `despite`: its stream is not what the request's options asked for."""


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts, with Anthropic's meaning on every API: `input_tokens` leaves out the cached ones."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    @property
    def total_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens


class ApiError(Struct, frozen=True):
    """An error response. The provider fills in what is left out."""

    status: int
    message: str | None = None
    type: str | None = None
    code: str | None = None
    param: str | None = None
    details: JsonObject | None = None
    retry_after: float | str | None = None
    """Seconds, or an HTTP date."""


class Fault(Struct, frozen=True):
    """A way for a response to break in transit, such as a cut stream or a dropped connection."""

    kind: FaultKind
    amount: float = 0
    """A number of events, counted from the end if negative; for a stall, seconds."""

    def __str__(self) -> str:
        if self.kind in BARE_FAULTS:
            return self.kind
        return f"{self.kind} {self.amount:g}"


class Condition(Struct, frozen=True):
    """One test of a `when` or an `expect`: text or a regex that is wanted in some subject, such as `user`."""

    subject: str
    wanted: str | re.Pattern[str]

    def __str__(self) -> str:
        if isinstance(self.wanted, str):
            return f"{self.subject}: {self.wanted}"
        return f"{self.subject}: /{self.wanted.pattern}/"


class RecordedRequest(Struct, frozen=True):
    """A request as a recording holds it: whole, with any stored history spelled out."""

    api: str
    settings: JsonObject
    items: list[Any]


class Mark(Struct, frozen=True):
    """Where a secret was scrubbed from a request or a reply. `of` and `after` show later if the text was edited."""

    position: int
    """That of the item in the history, or -1 for the settings; in a reply, that of the part."""
    path: JsonPath
    """From there to the text."""
    number: int
    """Which of the text's marks it is, from 1."""
    of: int
    after: str
    """The word before it."""


class SecretOrigin(Struct, frozen=True):
    """Says that a mark in a reply and a mark in its request stand for the same secret."""

    target: Mark
    source: Mark
    is_escaped: bool = False
    """Whether the request had it with JSON's escapes, and the reply without."""


class Recorded(Struct, frozen=True):
    """What a provider sent beyond the readable keys of a reply."""

    api: str
    status: int = 200
    headers: dict[str, str] = {}
    body: Any = None
    """The template that the readable keys fill. For an error or an unreadable response, its JSON or its text."""
    events: list[Any] | None = None
    """Its stream, packed against the response."""
    checksum: str = ""
    """The checksum of the response that `events` were packed against."""
    seconds: tuple[float, float] | None = None
    """The time until the first byte, and from then until the last."""
    despite: tuple[str, ...] = ()
    """The rules that the request broke without the provider minding, and `STREAM_OPTIONS` if it ignored those."""
    added_tokens: int = 0
    """An estimate of what accepted changes have added to the request that the provider counted. May be negative."""
    secrets: tuple[SecretOrigin, ...] | None = None
    """Where the reply's secrets came from. None in formats 1 and 2, which do not say."""
    unscrubbed: Callable[[], tuple[Part, ...]] | None = None
    """While recording, gives the reply's parts with their secrets. It is never stored."""


class Reply(Struct, frozen=True):
    """One entry of a cassette's `replies`. The manual's page on cassettes explains its keys."""

    parts: tuple[Part, ...] = ()
    stop_reason: str | None = None
    own_stop_reason: str = ""
    """The word that the API which has it gives in place of `stop_reason`, such as `guardrail_intervened`."""
    usage: dict[str, int] = {}
    omits_usage: bool = False
    error: ApiError | None = None
    fault: Fault | None = None
    delay: float = 0
    pace: float | None = None
    stream: tuple[str, ...] = ()
    """The forms that it takes if it is streamed."""
    times: float = 1
    """Infinite for `forever`."""
    when: tuple[Condition, ...] = ()
    expect: tuple[Condition, ...] = ()
    mistake: bool = False
    """Whether the model errs here on purpose, so that the reply need not fit the request."""
    is_auto: bool = False
    """Whether its parts are made up to fit each request."""
    request: RecordedRequest | None = None
    recorded: Recorded | None = None
    function: Callable[[Any], Any] | None = None
    """A function from a call to a reply, which stands in for the keys that give the response."""
    source: JsonObject = {}
    """The keys as they were written."""
    place: str = ""
    label: str = ""
    """Tells a recorded reply from the others of its cassette."""

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "tool_use"]

    @property
    def ending(self) -> str:
        """The stop reason, given or implied."""
        return self.stop_reason or implied_stop_reason([part.kind for part in self.parts])

    @property
    def arrives(self) -> bool:
        """Whether it reaches the client whole: it is no error, and has no fault but a stall."""
        return not self.error and (not self.fault or self.fault.kind == "stall")

    def is_cut(self, call: Part) -> bool:
        """True if this call's input is the start of a JSON object, and the reply breaks off there."""
        is_unfinished = isinstance(call.input, str) and call.value.startswith("{")
        return is_unfinished and (self.ending in CUT_SHORT or self.fault is not None)

    def without_ids(self) -> Reply:
        """Return this reply with no ids on its calls, so that it is given new ones."""
        parts = [part if part.kind == "other" else replace(part, id="", raw={}) for part in self.parts]
        return replace(self, parts=tuple(parts))

    def seed(self, use: int, position: int = 0) -> str:
        """Return the seed for the ids of one use. It includes the content, so two cassettes seldom share an id."""
        content = [(part.name, part.value if part.name else part.text[:200]) for part in self.parts]
        return f"{self.label or position}/{use}/{content}"

    def terms(self) -> list[tuple[str, str]]:
        """Return its `when`, `expect` and `times` as pairs of a key and a value, for display."""
        terms = [("when", str(one)) for one in self.when] + [("expect", str(one)) for one in self.expect]
        if self.times != 1:
            terms.append(("times", "forever" if math.isinf(self.times) else f"{self.times:,.0f}"))
        return terms

    def summary(self) -> str:
        """Describe the reply in one short line."""
        pieces = []
        for part in self.parts:
            if part.kind == "tool_use":
                pieces.append(f"{part.name}({dumps(part.input)})")
            elif part.text:
                pieces.append(part.text)
        if self.error:
            pieces.append(f"error {self.error.status}")
        if self.fault:
            pieces.append(f"fault {self.fault}")
        if line := clip(", ".join(pieces), 70):
            return line
        if self.is_auto:
            return "an automatic reply"
        return "a function" if self.function else "no text"


def implied_stop_reason(kinds: Collection[PartKind]) -> str:
    """Return the stop reason of a whole reply with these kinds of parts."""
    if "refusal" in kinds:
        return "refusal"
    return "tool_use" if "tool_use" in kinds else "end_turn"

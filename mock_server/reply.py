"""What a cassette says to answer with, in terms that no provider owns."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from mock_server.conversation import Part
from mock_server.wire import Object, as_object, as_text, dumps
from mock_server.wording import clip

FaultKind = Literal["drop", "garbage", "cut_after", "end_after", "error_after", "stall"]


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
    details: Object | None = None
    retry_after: float | None = None


class Fault(Struct, frozen=True):
    kind: FaultKind
    amount: float = 0
    """A number of events, counted from the end if negative; for a stall, seconds."""

    def __str__(self) -> str:
        return self.kind if self.kind in ("drop", "garbage") else f"{self.kind} {self.amount:g}"


class Condition(Struct, frozen=True):
    subject: str
    wanted: str | re.Pattern[str]

    def __str__(self) -> str:
        return f"{self.subject}: {self.wanted if isinstance(self.wanted, str) else f'/{self.wanted.pattern}/'}"


class Asked(Struct, frozen=True):
    """A request as a recording holds it: whole, with server-held history expanded."""

    api: str
    settings: Object
    items: list[Any]


class Recorded(Struct, frozen=True):
    """What a provider sent beyond the readable keys of a reply."""

    api: str
    status: int = 200
    headers: dict[str, str] = {}
    body: Any = None
    """The response, with blanks where the readable keys go."""
    events: list[Any] | None = None
    """Its stream, packed against the response."""
    checksum: str = ""
    """Of the response that `events` were packed against."""
    seconds: tuple[float, float] | None = None
    """Until the first byte, and from then until the last."""
    despite: tuple[str, ...] = ()
    """The rules that the request broke without the provider minding."""

    def as_error(self) -> ApiError:
        """For another API than the one that gave it."""
        return ApiError(self.status, as_text(as_object(as_object(self.body).get("error")).get("message")) or None)


class Reply(Struct, frozen=True):
    parts: tuple[Part, ...] = ()
    stop_reason: str | None = None
    usage: dict[str, int] = {}
    error: ApiError | None = None
    fault: Fault | None = None
    delay: float = 0
    pace: float | None = None
    times: float = 1
    """Infinite for `forever`."""
    when: tuple[Condition, ...] = ()
    expect: tuple[Condition, ...] = ()
    asked: Asked | None = None
    recorded: Recorded | None = None
    make: Callable[[Any], Any] | None = None
    """A function from a call to a reply, which stands in for the keys that say something."""
    source: Object = {}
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
        kinds = [part.kind for part in self.parts]
        return self.stop_reason or ("refusal" if "refusal" in kinds else "tool_use" if self.calls else "end_turn")

    def seed(self, use: int, position: int = 0) -> str:
        """What the ids of one use are made from. With the words in it, two cassettes seldom share an id."""
        words = [(part.name, part.value if part.name else part.text[:200]) for part in self.parts]
        return f"{self.label or position}/{use}/{words}"

    def terms(self) -> list[tuple[str, str]]:
        """When and how often it is served, as keys with their values."""
        terms = [("when", str(one)) for one in self.when] + [("expect", str(one)) for one in self.expect]
        if self.times != 1:
            terms.append(("times", "forever" if math.isinf(self.times) else f"{self.times:,.0f}"))
        return terms

    def summary(self) -> str:
        said = [f"{part.name}({dumps(part.input)})" if part.kind == "tool_use" else part.text for part in self.parts]
        if self.error:
            said.append(f"error {self.error.status}")
        if self.fault:
            said.append(f"fault {self.fault}")
        return clip(", ".join(filter(None, said)), 70) or ("a function" if self.make else "no text")

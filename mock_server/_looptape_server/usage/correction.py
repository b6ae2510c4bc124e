"""Correct a recording's token counts for a request that has changed since the provider counted it."""

from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from _looptape_server.model.charge import Charge
from _looptape_server.model.conversation import Conversation, RequestContext
from _looptape_server.model.memory import Memory
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject

_NOISE_SHARE = 0.02
_NOISE_TOKENS = 10


class Reader(Protocol):
    """The part of an API that reads its requests."""

    @property
    def history_key(self) -> str: ...

    @property
    def read(self) -> Callable[[JsonObject, RequestContext], Conversation]: ...


def growth(api: Reader, recorded: RecordedRequest, today: RecordedRequest, scrubber: Scrubber) -> int:
    """Estimate by how many tokens a request has grown, or if negative, shrunk. A slight change counts as none."""
    before, after = (_estimate(api, request, scrubber) for request in (recorded, today))
    return after - before if abs(after - before) > max(_NOISE_SHARE * before, _NOISE_TOKENS) else 0


def corrected(charge: Charge, added: int) -> Charge:
    """Add tokens to the input. The shares that were read from the cache, and written to it, stay the same."""
    usage = charge.usage
    if not added or not usage.total_input_tokens:
        return charge
    total = max(1, usage.total_input_tokens + added)
    read = usage.cache_read_input_tokens * total // usage.total_input_tokens
    written = usage.cache_creation_input_tokens * total // usage.total_input_tokens
    uncached = total - read - written

    def scaled(kinds: dict[str, int]) -> dict[str, int]:
        cached = [kind for kind in kinds if kind.startswith("cache_")]
        return kinds | {kind: kinds[kind] * total // usage.total_input_tokens for kind in cached}

    counts = replace(usage, input_tokens=uncached, cache_read_input_tokens=read, cache_creation_input_tokens=written)
    return replace(charge, usage=counts, dearer=scaled(charge.dearer), kinds=scaled(charge.kinds))


def _estimate(api: Reader, request: RecordedRequest, scrubber: Scrubber) -> int:
    """Estimate a request without its secrets, since a recording has none."""
    body = scrubber.value({**request.settings, api.history_key: request.items})
    return tokens.input_tokens(api.read(body, RequestContext({}, Memory())))

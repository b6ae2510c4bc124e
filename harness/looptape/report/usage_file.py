"""The file that `--tape-usage` writes and `looptape compare` reads."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from _looptape_server.history.call import Call, billed_usage
from _looptape_server.history.hit_rate import hit_rate
from _looptape_server.usage.cost import total_cost

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Amount = Annotated[float, msgspec.Meta(ge=0)]


class Spending(msgspec.Struct, frozen=True):
    """What one test's calls took."""

    calls: _Count
    input_tokens: _Count
    """With those read from the cache and written to it."""
    output_tokens: _Count
    cache_hit_rate: _Amount | None
    """None if no model was called twice."""
    cost: _Amount | None


class _UsageFile(msgspec.Struct):
    format: Literal[1]
    tests: dict[str, Spending]


def spending_of(calls: Sequence[Call]) -> Spending:
    rate = hit_rate(calls)
    return Spending(
        calls=len(calls),
        input_tokens=sum(billed_usage(call).total_input_tokens for call in calls),
        output_tokens=sum(billed_usage(call).output_tokens for call in calls),
        cache_hit_rate=None if rate is None else round(rate, 4),
        cost=total_cost(call.cost for call in calls),
    )


def encode_usage(tests: dict[str, Spending]) -> bytes:
    """Return the file's content, with the tests in the order of their names."""
    content = _UsageFile(format=1, tests=dict(sorted(tests.items())))
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def decode_usage(content: bytes) -> dict[str, Spending]:
    """Return each test's spending, by its name. Raises ValueError."""
    try:
        return msgspec.json.decode(content, type=_UsageFile).tests
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None

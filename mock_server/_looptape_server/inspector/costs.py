"""What a conversation has paid for each tool result, which every later call sends again."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from _looptape_server.inspector.threads import RolePart, tool_names
from _looptape_server.model.conversation import Part
from _looptape_server.model.estimator import Estimator
from _looptape_server.usage.tokens import part_tokens
from _looptape_server.wire.json_values import JsonPath


def tokens_within(part: Part, estimator: Estimator, input_tokens: int) -> int:
    """Estimate a part of a request. If the request's own count is known, the part is no larger."""
    tokens = part_tokens(part, estimator)
    return min(tokens, input_tokens) if input_tokens else tokens


class Resent(Struct):
    """One tool result, and the calls that carried it: the first, the last, and how many."""

    name: str
    at: JsonPath
    """Its place in the first of them."""
    size: int
    """An estimate of its tokens."""
    first: int
    last: int
    times: int = 0
    tokens: int = 0
    """The most that one call paid for it: its size, unless every call counted less than that in all."""
    total: int = 0
    """What the calls paid for it. A call's own count limits that call's share, and no other's."""


class ResultCosts:
    """The tool results of one conversation."""

    def __init__(self) -> None:
        self._results: dict[tuple[int, int], Resent] = {}
        """By the hash of a result's key and text, and by which of a request's equal results it is."""

    def charge(self, parts: Sequence[RolePart], estimator: Estimator, call: int, input_tokens: int) -> Resent | None:
        """Count the tool results in a call that was paid for, and return the one that has cost most so far."""
        seen: Counter[int] = Counter()
        for (_, part), name in zip(parts, tool_names(parts), strict=True):
            if part.kind != "tool_result":
                continue
            content = hash((part.key, part.text))
            seen[content] += 1
            if (resent := self._results.get((content, seen[content]))) is None:
                resent = Resent(name or part.id, part.at, part_tokens(part, estimator), first=call, last=call)
                self._results[content, seen[content]] = resent
            share = min(resent.size, input_tokens)
            resent.tokens = max(resent.tokens, share)
            resent.total += share
            resent.last = call
            resent.times += 1
        return max(self._results.values(), key=lambda resent: (resent.total, resent.size), default=None)

"""A server's simulated prompt cache. It starts cold, and nothing in it expires."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from _looptape_server.model.cache import CacheUse, Prompt, common_prefix
from _looptape_server.model.problem import Problem
from _looptape_server.usage import tokens
from _looptape_server.usage.cache_rewrites import check_rewrite
from _looptape_server.wire.json_values import decode

_ATTACHMENT_SIZE = 6000
"""A longer segment may hold a file, whose bytes say little of its tokens."""
_BYTES_A_TOKEN = 4
_ENTRY_SIZE = 200
"""Roughly the bytes that an entry takes beside any text."""
_SHARE_OF_CAP = 8
"""Each kind of entry may take this fraction of what the log may."""


class Previous(NamedTuple):
    """The call before, in the same conversation."""

    number: int
    use: CacheUse
    prompt: Callable[[], Prompt | None]


class PromptCache:
    """Works out what each call reads and writes, from what it really sent."""

    def __init__(self) -> None:
        self._marked = _MarkedPrefixes()
        self._whole = _WholePrompts()

    def use(self, prompt: Prompt, total: int, cap: int | None) -> CacheUse:
        """Pass a prompt of `total` tokens through the cache. `cap` is the bytes that the server's log may take."""
        entries = self._marked if prompt.markers else self._whole
        use = entries.use(prompt, total)
        if cap:
            entries.shrink(cap // _SHARE_OF_CAP)
        return use


def compare(previous: Previous, prompt: Prompt, use: CacheUse) -> tuple[CacheUse, Problem | None]:
    """Add how a call fared beside the one before it, and return the warning for a needless rewrite, if it is one."""
    before = previous.use
    use = replace(use, follows=previous.number, broke=use.lost_since(before) > 0)
    if not (use.broke and use.written and before.written):
        return use, None
    earlier = previous.prompt()
    assert earlier
    changed = prompt.first_change(earlier)
    if changed is None or changed < before.read_segments:
        return use, None
    rewrites = before.rewrites + 1
    return replace(use, rewrites=rewrites), check_rewrite(earlier, prompt, changed, rewrites)


class _MarkedPrefixes:
    """The entries of a cache that writes only at markers."""

    def __init__(self) -> None:
        self._tokens: dict[int, int] = {}
        """By the hash of the prefix, the least recently used first."""

    def use(self, prompt: Prompt, total: int) -> CacheUse:
        cached = prompt.segments[: prompt.markers[-1].segment + 1]
        keys = list(accumulate(map(hash, cached), lambda prefix, segment: hash((prefix, segment))))
        reached = (index for marker in prompt.markers for index in range(marker.reach, marker.segment + 1))
        hit = max((index for index in reached if keys[index] in self._tokens), default=-1)
        most = total - 1  # What opens the model's turn is never cached.
        read = 0
        if hit >= 0:
            self._tokens[keys[hit]] = self._tokens.pop(keys[hit])
            read = min(self._tokens[keys[hit]], most)

        weights = list(accumulate(_weights(prompt.segments)))
        kept = read
        long_lived = 0
        for marker in prompt.markers:
            size = most * weights[marker.segment] // weights[-1]
            if marker.segment > hit and max(size, kept) >= prompt.minimum:
                kept = self._tokens[keys[marker.segment]] = max(size, kept)
                if marker.long_lived:
                    long_lived = kept - read
            elif prompt.minimum <= size <= read:  # A marker within what was read gets its entry for nothing.
                self._tokens.setdefault(keys[marker.segment], size)
        return CacheUse(
            read=read,
            written=kept - read,
            uncached=total - kept,
            long_lived=long_lived,
            kept=kept,
            read_segments=hit + 1,
        )

    def shrink(self, cap: int) -> None:
        while len(self._tokens) * _ENTRY_SIZE > cap:
            del self._tokens[next(iter(self._tokens))]


class _WholePrompts:
    """The entries of a cache that reads any prefix of an earlier prompt."""

    def __init__(self) -> None:
        self._texts: list[bytes] = []
        """Sorted, so that the one which shares most with a new text is next to its place."""
        self._entries: list[tuple[int, int]] = []
        """For each text, when it came and its tokens."""
        self._count = 0
        self._size = 0

    def use(self, prompt: Prompt, total: int) -> CacheUse:
        if total < prompt.minimum:
            return CacheUse(uncached=total)
        text = b"".join(prompt.segments)
        place = bisect_right(self._texts, text)
        neighbours = range(max(place - 1, 0), min(place + 1, len(self._texts)))
        shared = max((self._shared_tokens(index, prompt, text, total) for index in neighbours), default=0)
        read = min(shared, total - 1) // prompt.step * prompt.step
        if read < prompt.minimum:
            read = 0

        self._count += 1
        self._texts.insert(place, text)
        self._entries.insert(place, (self._count, total))
        self._size += len(text) + _ENTRY_SIZE
        if place and text.startswith(self._texts[place - 1]):
            self._remove(place - 1)
        return CacheUse(read=read, uncached=total - read, kept=total // prompt.step * prompt.step)

    def shrink(self, cap: int) -> None:
        while self._size > cap:
            self._remove(self._entries.index(min(self._entries)))

    def _shared_tokens(self, index: int, prompt: Prompt, text: bytes, total: int) -> int:
        """Estimate the tokens that a prompt shares with the entry at `index`."""
        earlier = self._texts[index]
        _, earlier_tokens = self._entries[index]
        shared = common_prefix(earlier, text)
        if shared == len(earlier):
            return earlier_tokens
        if shared * 2 < prompt.minimum:  # Too few bytes to be that many tokens.
            return 0
        ends = list(accumulate(map(len, prompt.segments)))
        last = bisect_left(ends, shared)
        weights = _weights(prompt.segments)
        unshared = (ends[last] - shared) / len(prompt.segments[last])
        share = (sum(weights[: last + 1]) - unshared * weights[last]) / sum(weights)
        return min(int(total * share), earlier_tokens)

    def _remove(self, index: int) -> None:
        self._size -= len(self._texts.pop(index)) + _ENTRY_SIZE
        del self._entries[index]


def _weights(segments: list[bytes]) -> list[int]:
    """Return the proportions in which a prompt's tokens are split over its segments."""
    return [len(segment) if len(segment) < _ATTACHMENT_SIZE else _long_weight(segment) for segment in segments]


def _long_weight(segment: bytes) -> int:
    if b"base64" in segment:
        return tokens.estimate(decode(segment)) * _BYTES_A_TOKEN
    return len(segment)

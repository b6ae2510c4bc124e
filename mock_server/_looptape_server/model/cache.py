"""The prompt cache in terms that no provider owns: a request as a cache sees it, and what a call got from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import Reply, Usage
from _looptape_server.wire.json_values import JsonObject, JsonPath

_SLACK = 128
"""A call may read this many tokens fewer than were there, by rounding alone."""


class Marker(Struct, frozen=True):
    """A place where a prefix is written to the cache, and from which the cache is searched."""

    segment: int
    """The index of the prefix's last segment."""
    reach: int = 0
    """The index of the earliest segment at which the search can find an entry's end."""
    long_lived: bool = False
    """Whether it asks for the longer, dearer lifetime."""
    implicit: bool = False
    """Whether the provider put it there unasked."""


class Prompt(Struct, kw_only=True):
    """A request cut into segments, in the order in which the model reads them.

    A setting that invalidates the cache is a segment too, which stands before what it invalidates.
    """

    segments: list[bytes] = []
    """Each is JSON, without the differences that the cache does not see."""
    paths: list[JsonPath] = []
    """Where each segment stands in the request."""
    settings: list[JsonPath] = []
    """Those of the paths that name a setting."""
    minimum: int
    """The tokens of the shortest prefix that is cached."""
    markers: list[Marker] = []
    """In order. With none, any prefix of an earlier prompt is read, and writing is free."""
    step: int = 1
    """Without markers, reads are a multiple of this many tokens."""

    def add(self, path: JsonPath, segment: bytes) -> None:
        self.paths.append(path)
        self.segments.append(segment)

    def add_setting(self, path: JsonPath, segment: bytes) -> None:
        self.settings.append(path)
        self.add(path, segment)

    def first_change(self, earlier: Prompt) -> int | None:
        """Return the index of the first segment that differs from the cached part of an earlier prompt, if any does."""
        end = earlier.markers[-1].segment + 1 if earlier.markers else len(earlier.segments)
        pairs = zip(earlier.segments[:end], self.segments, strict=False)
        return next((index for index, (old, new) in enumerate(pairs) if old != new), None)


class Caching(Struct, frozen=True, kw_only=True):
    """How an API caches prompts."""

    prompt: Callable[[Conversation], Prompt | None]
    """Cuts a request into segments. None if nothing of it is cached."""
    how_to_enable: str
    """What to do about such a request."""
    prewarm: Callable[[JsonObject], Reply | None] = lambda request: None
    """Returns the empty reply to a request that only fills the cache. None for any other request."""


class CacheUse(Struct, frozen=True, kw_only=True):
    """What the simulated cache did with a call's input tokens. The first three add up to the whole estimate."""

    read: int = 0
    written: int = 0
    uncached: int = 0
    long_lived: int = 0
    """How many of those written got the longer lifetime."""
    kept: int = 0
    """How many the cache now holds for the next call."""
    read_segments: int = 0
    """How many segments were read, up to a marker."""
    follows: int | None = None
    """The number of the call before it in its conversation."""
    broke: bool = False
    """Whether it failed to read what that call had left in the cache."""
    rewrites: int = 0
    """How many calls in a row, up to this one, wrote again what the call before had written and nobody read."""

    @property
    def total(self) -> int:
        return self.read + self.written + self.uncached

    def usage(self, given: Mapping[str, int], output_tokens: int) -> Usage:
        """Return the usage of a scripted reply. If it gives any count of input itself, the simulation is left out."""
        if given.keys() <= {"output_tokens"}:
            return replace(Usage(self.uncached, output_tokens, self.read, self.written), **given)
        cached = given.get("cache_read_input_tokens", 0) + given.get("cache_creation_input_tokens", 0)
        return replace(Usage(max(self.total - cached, 1), output_tokens), **given)

    def lost_since(self, earlier: CacheUse) -> int:
        """Return how many tokens an earlier call left in the cache that this one did not read."""
        lost = min(earlier.kept, self.total) - self.read
        return lost if lost > _SLACK else 0


def common_prefix(one: bytes, other: bytes) -> int:
    """Return how many bytes two texts share at their start."""
    if other.startswith(one):
        return len(one)
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if other.startswith(one[low:middle], low):
            low = middle
        else:
            high = middle - 1
    return low

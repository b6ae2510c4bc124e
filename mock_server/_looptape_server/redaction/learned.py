"""Search text for any number of known values, in time that does not grow with their number."""

from collections.abc import Iterator

LEAST_LENGTH = 12
"""A shorter value cannot be told from ordinary text."""

_FEW = 100
"""Up to this many, a search for each value is quicker than one step through the text in Python."""


class LearnedValues:
    """A set of strings. One thread may add to it while another searches."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._lengths_by_start: dict[str, frozenset[int]] = {}

    def __len__(self) -> int:
        return len(self._values)

    def add(self, value: str) -> None:
        if len(value) >= LEAST_LENGTH and value not in self._values:
            start = value[:LEAST_LENGTH]
            self._lengths_by_start[start] = self._lengths_by_start.get(start, frozenset()) | {len(value)}
            self._values.add(value)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each occurrence, in no order."""
        if len(self._values) <= _FEW:
            for value in tuple(self._values):
                start = -1
                while (start := text.find(value, start + 1)) >= 0:
                    yield start, start + len(value)
            return
        for start in range(len(text) - LEAST_LENGTH + 1):
            for length in self._lengths_by_start.get(text[start : start + LEAST_LENGTH], ()):
                if start + length <= len(text) and text[start : start + length] in self._values:
                    yield start, start + length

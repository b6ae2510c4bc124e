"""Ids that look random, yet are the same on every run."""

from base64 import b64encode
from hashlib import shake_128


class Ids:
    """A sequence of ids that depends on its seed alone."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._made = 0

    def _bytes(self, size: int) -> bytes:
        self._made += 1
        return shake_128(f"{self._seed}/{self._made}".encode()).digest(size)

    def letters(self, prefix: str, length: int) -> str:
        """Return the next id, as the prefix and `length` letters and digits."""
        return prefix + b64encode(self._bytes(length), b"xZ")[:length].decode()

    def hex(self, prefix: str, length: int) -> str:
        """Return the next id, as the prefix and `length` hexadecimal digits."""
        return prefix + self._bytes(length).hex()[:length]

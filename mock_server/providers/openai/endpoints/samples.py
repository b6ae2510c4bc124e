"""The smallest useful file of each format: one grey pixel, or a tenth of a second of silence."""

import io
import wave
from base64 import b64decode

_SAMPLE_RATE = 24_000
_PCM = bytes(2 * _SAMPLE_RATE // 10)


def _wav() -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(_SAMPLE_RATE)
        file.writeframes(_PCM)
    return buffer.getvalue()


IMAGES = {
    "png": b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="),
    "jpeg": b64decode(
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcpLDAxNDQ0Hyc5"
        "PTgyPC4zNDL/wAALCAABAAEBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AP//Z"
    ),
    "webp": b64decode("UklGRh4AAABXRUJQVlA4TBEAAAAvAAAAAAdQwAIWsP+BiOh/AAA="),
    "gif": b64decode("R0lGODdhAQABAIEAAICAgAAAAAAAAAAAACwAAAAAAQABAAAIBAABBAQAOw=="),
    "svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"><path d="M0 0h1v1H0z" fill="grey"/></svg>',
}

SOUNDS = {
    "mp3": ("audio/mpeg", 5 * bytes.fromhex("fff314c4").ljust(24, b"\0")),
    "opus": (
        "audio/opus",
        b64decode(
            "T2dnUwACAAAAAAAAAAAAAAAAAAAAAENewaEBE09wdXNIZWFkAQE4AcBdAAAAAABPZ2dTAAAAAAAAAAAAAAAAAAABAAAA88vQ2wEWT3B1"
            "c1RhZ3MGAAAAZmZtcGVnAAAAAE9nZ1MABPgTAAAAAAAAAAAAAAIAAAAa/2boBgcGBgYGBggL5LmgvIQIB8azDsYIB8azDsYIB8azDsYI"
            "B8azDsYIB8azDsY="
        ),
    ),
    "aac": ("audio/aac", 4 * bytes.fromhex("fff15840017ffc01182007")),
    "flac": (
        "audio/flac",
        b64decode(
            "ZkxhQwAAACIJAAkAAAALAAAMBdwA8AAACWDnCTh7JO6yjCG2DlubZjnvhAAADgYAAABmZm1wZWcAAAAA//hHCACyAAAAy1L/+GcIAV9W"
            "AAAAPzY="
        ),
    ),
    "wav": ("audio/wav", _wav()),
    "pcm": ("audio/pcm", _PCM),
}
"""Each with its media type."""

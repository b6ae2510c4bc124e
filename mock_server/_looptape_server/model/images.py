"""Read an image's format and pixel size from its header, without decoding the rest of its base64."""

import struct
from base64 import b64decode

from msgspec import Struct

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
"""The markers that start a frame, whose header has the size."""
_MAX_JPEG_SEGMENTS = 1000


class ImageHeader(Struct, frozen=True):
    """What an image says of itself."""

    media_type: str
    width: int
    height: int


def read_header(data: str) -> ImageHeader | None:
    """Read the header of a PNG, JPEG, GIF or WebP image in base64. None for anything else, or a broken header."""
    data = data.replace("\n", "").replace("\r", "")
    try:
        head = _bytes_at(data, 0, 30)
        if head.startswith(b"\x89PNG\r\n\x1a\n") and head[12:16] == b"IHDR":
            return ImageHeader("image/png", *struct.unpack_from(">II", head, 16))
        if head.startswith((b"GIF87a", b"GIF89a")):
            return ImageHeader("image/gif", *struct.unpack_from("<HH", head, 6))
        if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
            return _webp(head)
        if head.startswith(b"\xff\xd8"):
            return _jpeg(data)
    except (ValueError, struct.error):
        return None
    return None


def _bytes_at(data: str, start: int, count: int) -> bytes:
    """Decode `count` bytes from the middle of base64, where four characters stand for three bytes."""
    group, skip = divmod(start, 3)
    groups = (skip + count + 2) // 3
    return b64decode(data[group * 4 : (group + groups) * 4], validate=True)[skip : skip + count]


def _webp(head: bytes) -> ImageHeader | None:
    chunk = head[12:16]
    if chunk == b"VP8 ":  # Lossy: 14 bits for each side, and two for its scale.
        width, height = struct.unpack_from("<HH", head, 26)
        return ImageHeader("image/webp", width & 0x3FFF, height & 0x3FFF)
    if chunk == b"VP8L":  # Lossless: 14 bits for each side less one.
        [bits] = struct.unpack_from("<I", head, 21)
        return ImageHeader("image/webp", (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1)
    if chunk == b"VP8X":  # Extended: 24 bits for each side less one.
        width, height = (int.from_bytes(side, "little") for side in struct.unpack_from("3s3s", head, 24))
        return ImageHeader("image/webp", width + 1, height + 1)
    return None


def _jpeg(data: str) -> ImageHeader | None:
    """Step from segment to segment, and so over any thumbnail, to the first frame."""
    position = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        lead, marker, length, height, width = struct.unpack(">BBHxHH", _bytes_at(data, position, 9))
        if lead != 0xFF:
            return None
        if marker in _JPEG_FRAMES:
            return ImageHeader("image/jpeg", width, height)
        position += 1 if marker == 0xFF else 2 + length  # A second 0xFF is padding.
    return None

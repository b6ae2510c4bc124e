"""An image's format and size, read from its header."""

import base64
import struct

import pytest

from _looptape_server.model.images import ImageHeader, read_header


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def frame(marker, width, height):
    return segment(marker, struct.pack(">BHH", 8, height, width) + bytes(10))


def webp(chunk, content):
    return b"RIFF" + bytes(4) + b"WEBP" + chunk + bytes(4) + content


THUMBNAIL = segment(0xE1, b"Exif\0\0\xff\xd8" + frame(0xC0, 16, 16) + bytes(60_000))
IMAGES = {
    "png": b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 300, 9000),
    "gif": b"GIF89a" + struct.pack("<HH", 300, 9000),
    "jpeg baseline": b"\xff\xd8" + segment(0xC4, bytes(20)) + frame(0xC0, 300, 9000),
    "jpeg progressive, after a thumbnail and padding": b"\xff\xd8" + THUMBNAIL + b"\xff" + frame(0xC2, 300, 9000),
    "webp lossy": webp(b"VP8 ", bytes(3) + b"\x9d\x01\x2a" + struct.pack("<HH", 300, 9000 | 0x4000)),
    "webp lossless": webp(b"VP8L", b"\x2f" + struct.pack("<I", 299 | 8999 << 14 | 1 << 28)),
    "webp extended": webp(b"VP8X", bytes(4) + (299).to_bytes(3, "little") + (8999).to_bytes(3, "little")),
}


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("name", IMAGES)
def test_the_size_is_read(name, encode):
    assert read_header(encode(IMAGES[name]).decode()) == ImageHeader(f"image/{name.split()[0]}", 300, 9000)


@pytest.mark.parametrize("name", IMAGES)
def test_a_cut_header_gives_no_wrong_size(name):
    data = base64.b64encode(IMAGES[name]).decode()
    assert {read_header(data[:length]) for length in range(80)} <= {None, read_header(data)}


@pytest.mark.parametrize(
    "data", ["", "QUJD" * 20, "not base64!", "é" * 50, "/9j/" + "/" * 9000, "iVBORw0KGgo" + "A" * 49]
)
def test_anything_else_has_no_header(data):
    assert read_header(data) is None

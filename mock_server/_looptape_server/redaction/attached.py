"""Read the text in a base64 attachment. It is known by its content, since a text file may claim any media type."""

import base64
import codecs
import re
from typing import NamedTuple

_DATA_KEYS = ("data", "bytes", "file_data", "base64")
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_LONG_BASE64 = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/]{1000,}={0,2}")
_STANDARD = str.maketrans("-_", "+/", "\r\n=")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_SAMPLE = 400


class AttachedText(NamedTuple):
    """The text of an attachment, and how it was packed."""

    text: str
    prefix: str
    encoding: str

    def packed(self, text: str) -> str:
        """Pack another text in the same way."""
        return self.prefix + base64.b64encode(text.encode(self.encoding, "surrogateescape")).decode()


def is_attachment(text: str) -> bool:
    """True for a long run of base64, in which a pattern could match only by chance."""
    return len(text) >= 1000 and _LONG_BASE64.fullmatch(text) is not None


def attached_text(value: str, key: str = "") -> AttachedText | None:
    """Unpack a string that stands under this key. None unless it is an attachment that holds text."""
    if key not in _DATA_KEYS and not value.startswith("data:") and not is_attachment(value):
        return None
    url = _DATA_URL.match(value)
    prefix = url[0] if url else ""
    try:
        sample = _decoded(value[len(prefix) : len(prefix) + 2 * _SAMPLE].translate(_STANDARD)[:_SAMPLE])
        if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return AttachedText(_decoded(value[len(prefix) :]).decode("utf-16"), prefix, "utf-16")
        if _CONTROL.search(sample):
            return None
        return AttachedText(_decoded(value[len(prefix) :]).decode("utf-8", "surrogateescape"), prefix, "utf-8")
    except ValueError:
        return None


def _decoded(digits: str) -> bytes:
    digits = digits.translate(_STANDARD)
    return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)

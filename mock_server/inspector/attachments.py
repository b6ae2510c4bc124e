"""What a reader wants to know of an attachment in place of its base64: its type, its size, and any text."""

from base64 import b64decode

from looptape.mock_server.model.blocks import Block
from looptape.mock_server.model.images import read_header
from looptape.mock_server.model.wording import count

_URL_SAFE = str.maketrans("-_", "+/", "\r\n=")


def describe(block: Block) -> tuple[list[str], str]:
    """Return the facts of a block, such as `image/png` and `640 by 480`, and its text if it has any."""
    digits = block.data.translate(_URL_SAFE)
    data = digits + "=" * (-len(digits) % 4)
    facts = [block.name, block.media_type]
    if image := read_header(data):
        facts = [block.name, image.media_type, f"{image.width} \N{MULTIPLICATION SIGN} {image.height}"]
    if digits:
        facts.append(_size(len(digits) * 3 // 4))
    text = block.text
    if not text and (block.media_type.startswith("text/") or block.media_type == "application/json"):
        text = _decoded(data)
    return [fact for fact in (*facts, block.source) if fact], text


def _size(size: int) -> str:
    if size < 1000:
        return count(size, "byte")
    if size < 1_000_000:
        return f"{size / 1000:.0f} kB"
    return f"{size / 1_000_000:.1f} MB"


def _decoded(data: str) -> str:
    try:
        return b64decode(data, validate=True).decode()
    except ValueError:
        return ""

"""Find the lines of a cassette that hold a secret."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from looptape.mock_server.cassette.document import CassetteError, Document, parse_document, read_bytes
from looptape.mock_server.cassette.load import from_document
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.events import channels
from looptape.mock_server.wire.json_values import JsonPath, decode_or

_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_JSON_TEXT = (("recorded", "body"), ("recorded", "echo"), ("recorded", "events"))
_RAW_TEXT = (("recorded", "text"), ("response", "text"))
_EVENT_DATA = re.compile(r"^data:(.*)", re.MULTILINE)


def lint_cassette(file: Path) -> list[tuple[int, str]]:
    """Return the line and the kind of each secret in a file. Raises CassetteError, scrubbed, if it does not load."""
    try:
        data = read_bytes(file)
        document = parse_document(data, str(file), file)
        cassette = from_document(document)
    except CassetteError as error:
        raise CassetteError(Scrubber().text(str(error))) from None
    return _find_leaks(data, document, cassette.redact)


def _find_leaks(data: bytes, document: Document, redact: Iterable[re.Pattern[str]]) -> list[tuple[int, str]]:
    """Search the comments, and the values as loaded, so that YAML's escapes and folding hide nothing."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = re.split(r"\r\n?|\n", data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
    scrubber = Scrubber(redact)
    leaks = {
        (_line(document, lines, at, secret), kind) for at, secret, kind in _secrets_in(document.value, (), scrubber)
    }
    comments = "\n".join(found[1] if (found := _COMMENT.search(line)) else "" for line in lines)
    leaks |= {(comments.count("\n", 0, start) + 1, kind) for start, _, kind in scrubber.find(comments)}
    return sorted(leaks)


def _secrets_in(value: Any, at: JsonPath, scrubber: Scrubber) -> Iterator[tuple[JsonPath, str, str]]:
    """Yield the path, the text and the kind of each secret in a value, looking inside recorded JSON text too."""
    if at == ("redact",):  # A pattern may well match itself.
        scrubber = Scrubber()
    if isinstance(value, str) and at[2:] in _JSON_TEXT:
        stored = decode_or(value.encode(), value)
        yield from _secrets_in(stored, (*at, "json"), scrubber)
        if isinstance(stored, list):
            yield from _secrets_across_events(stored, at, scrubber)
    elif isinstance(value, str):
        if at[2:] in _RAW_TEXT:
            yield from _secrets_across_events(
                [decode_or(data.encode(), "") for data in _EVENT_DATA.findall(value)], at, scrubber
            )
        if scrubber.value(value) != value:
            yield from ((at, value[start:end], kind) for start, end, kind in scrubber.find(value))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _secrets_in(member, (*at, index), scrubber)
    elif isinstance(value, dict):
        for key, member in value.items():
            if scrubber.value({key: None}) != {key: None}:
                yield from _secrets_in(key, (*at, key), scrubber)
            is_plain = isinstance(member, str) and (*at[2:], key) not in _JSON_TEXT + _RAW_TEXT
            # Only its key and its neighbour `type` tell a signature from a secret.
            if not is_plain or scrubber.value(in_context := {"type": value.get("type"), key: member}) != in_context:
                yield from _secrets_in(member, (*at, key), scrubber)


def _secrets_across_events(events: list[Any], at: JsonPath, scrubber: Scrubber) -> Iterator[tuple[JsonPath, str, str]]:
    """Yield the secrets that a stream spells out over several events."""
    scrubbed = scrubber.events(events)
    for pieces in channels(events):
        if any(scrubbed[number] != events[number] for number, _, _ in pieces):
            text = "".join(piece for _, _, piece in pieces)
            yield from ((at, text[start:end], kind) for start, end, kind in scrubber.find(text))


def _line(document: Document, lines: list[str], at: JsonPath, secret: str) -> int:
    """Return the line on which the secret is spelled out, or else the one on which its value starts."""
    first = next((line for depth in range(len(at), -1, -1) if (line := document.lines.get(at[:depth]))), 1)
    last = min((line for line in document.lines.values() if line > first), default=len(lines))
    start = secret.strip().partition("\n")[0]
    return next((number for number, line in enumerate(lines[first - 1 : last], first) if start in line), first)

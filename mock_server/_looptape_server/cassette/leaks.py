"""Find the lines of a cassette that hold a secret."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from _looptape_server.cassette.document import CassetteError, Document, parse_document, read_bytes
from _looptape_server.cassette.load import from_document
from _looptape_server.cassette.secrets import scrubber_for
from _looptape_server.cassette.side_files import with_side_files
from _looptape_server.redaction.attached import attached_text
from _looptape_server.redaction.labels import opens_group
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.events import channels
from _looptape_server.wire.json_values import JsonObject, JsonPath, decode_or, walk

_COMMENT = re.compile(r"(?:^|\s)#(.*)")
_JSON_TEXT = (("recorded", "body"), ("recorded", "echo"), ("recorded", "events"))
_RAW_TEXT = (("recorded", "text"), ("response", "text"))
_EVENT_DATA = re.compile(r"^data:(.*)", re.MULTILINE)
_FIELD = "a credential"
IN_ATTACHMENT = " in an attached text"
"""Ends the kind of a secret that cannot be edited in place."""

_Leak = tuple[JsonPath, str, str]
"""Where a secret is, its text, and its kind."""


def lint_cassette(file: Path) -> list[tuple[int, str]]:
    """Return the line and the kind of each secret in a file. Raises CassetteError, scrubbed, if it does not load."""
    try:
        data = read_bytes(file)
        document = parse_document(data, str(file), file)
        cassette = from_document(document)
    except CassetteError as error:
        raise CassetteError(Scrubber().text(str(error))) from None
    return _find_leaks(data, document, scrubber_for(cassette))


def _find_leaks(data: bytes, document: Document, scrubber: Scrubber) -> list[tuple[int, str]]:
    """Search the comments, and the values as loaded, so that YAML's escapes and folding hide nothing."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = re.split(r"\r\n?|\n", data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
    secrets = _secrets_in(with_side_files(document), (), scrubber)
    leaks = {(_line(document, lines, at, secret), kind) for at, secret, kind in secrets}
    comments = "\n".join(found[1] if (found := _COMMENT.search(line)) else "" for line in lines)
    leaks |= {(comments.count("\n", 0, start) + 1, kind) for start, _, kind in scrubber.find(comments)}
    return sorted(leaks)


def _secrets_in(value: Any, at: JsonPath, scrubber: Scrubber, in_group: bool = False) -> Iterator[_Leak]:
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
            events = [decode_or(data.encode(), "") for data in _EVENT_DATA.findall(value)]
            yield from ((at, text, _FIELD) for _, text in scrubber.fields.all_credentials(events))
            yield from _secrets_across_events(events, at, scrubber)
        if scrubber.value(value) != value:
            yield from ((at, value[start:end], kind) for start, end, kind in scrubber.find(value))
            yield from _attached_secrets(value, at, scrubber)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            if isinstance(member, str) and (spans := scrubber.find_in_item(value, index, in_group=in_group)):
                yield from (((*at, index), member[start:end], kind) for start, end, kind in spans)
            else:
                yield from _secrets_in(member, (*at, index), scrubber, in_group)
    elif isinstance(value, dict):
        yield from _secrets_in_object(value, at, scrubber, in_group)


def _secrets_in_object(holder: JsonObject, at: JsonPath, scrubber: Scrubber, in_group: bool) -> Iterator[_Leak]:
    """Yield what an object's credential fields hold, and then the secrets in its keys and its other members."""
    yield from (((*at, *path), text, _FIELD) for path, text in scrubber.fields.credentials(holder))
    holder = scrubber.without_credentials(holder)
    for key, member in holder.items():
        if scrubber.value({key: None}) != {key: None}:
            yield from _secrets_in(key, (*at, key), scrubber)
        if scrubber.fields.is_schema(key, member):
            for path, text in walk(member, (*at, key)):
                if isinstance(text, str):
                    yield from _secrets_in(text, path, scrubber)
        elif isinstance(member, str) and (*at[2:], key) not in _JSON_TEXT + _RAW_TEXT:
            spans = scrubber.find_in_member(holder, key, in_group=in_group)
            yield from (((*at, key), member[start:end], kind) for start, end, kind in spans)
            if not scrubber.fields.is_opaque(holder, key):
                yield from _attached_secrets(member, (*at, key), scrubber)
        else:
            yield from _secrets_in(member, (*at, key), scrubber, in_group or opens_group(key))


def _attached_secrets(value: str, at: JsonPath, scrubber: Scrubber) -> Iterator[_Leak]:
    """Yield the secrets in the text that a string holds as base64."""
    if attached := attached_text(value, str(at[-1]) if at else ""):
        yield from ((at, value[:40], kind + IN_ATTACHMENT) for _, _, kind in scrubber.find(attached.text))


def _secrets_across_events(events: list[Any], at: JsonPath, scrubber: Scrubber) -> Iterator[_Leak]:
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

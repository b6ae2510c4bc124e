"""Slice a response into chunks, and put chunks together again. Each chunk has the form of a whole response."""

from itertools import groupby

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.google.models import facts
from _looptape_server.providers.google.normalize import join_texts
from _looptape_server.providers.google.response import is_blocked, is_withheld, parts_of
from _looptape_server.wire import forms
from _looptape_server.wire.events import Codec, Event, expand, slice_words
from _looptape_server.wire.json_values import (
    JsonObject,
    as_count,
    as_object,
    as_text,
    copy,
    decode_or,
    encode,
    objects,
    without,
)

FORMS: dict[str, forms.Form] = {"one-delta": forms.one_delta, "tiny-deltas": forms.tiny_deltas}


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    envelope = without(response, "candidates")
    closes_apart = (facts(as_text(request.get("model"))).generation or 3) >= 3
    candidates = objects(response.get("candidates"))
    pieces = [piece for candidate in candidates for piece in _pieces(candidate, closes_apart)]
    return [{"candidates": [piece], **envelope} for piece in pieces] or [response]


def _pieces(candidate: JsonObject, closes_apart: bool) -> list[JsonObject]:
    """Slice a candidate. Older models end it with its calls, and the others with an empty text.

    The last piece of one that was blocked has no content.
    """
    parts = parts_of(candidate)
    if not parts:
        return [candidate]
    chunks: list[list[JsonObject]] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part.get("text"), str)):
        if is_text:
            chunks += [[piece] for part in run for piece in _text_pieces(part)]
        elif closes_apart:
            chunks += [[part] for part in run]
        else:
            chunks.append(list(run))
    index = candidate.get("index", 0)
    if is_withheld(candidate):
        last = without(candidate, "content")
    else:
        ends_in_calls = not closes_apart and "text" not in chunks[-1][0]
        closing = chunks.pop() if ends_in_calls or chunks[-1][0].get("text") == "" else [{"text": ""}]
        last = {**candidate, "content": {"parts": closing, "role": "model"}}
    return [*({"content": {"parts": chunk, "role": "model"}, "index": index} for chunk in chunks), last]


def _text_pieces(part: JsonObject) -> list[JsonObject]:
    """Slice a text. Its signature follows in an empty piece."""
    if not part["text"]:
        return [part]
    words = {**without(part, "thoughtSignature"), "text": slice_words(part["text"])}
    return [words, {**part, "text": ""}] if "thoughtSignature" in part else [words]


def ends_stream(event: Event) -> bool:
    """True for a chunk that nothing can follow. After one that finishes a candidate, usage may still come."""
    return "error" in as_object(event) or is_blocked(as_object(event))


def fold(events: list[Event]) -> JsonObject | None:
    """Return the response that the chunks spell out. None if the stream is unfinished or broken."""
    response: JsonObject = {}
    candidates: dict[int, JsonObject] = {}
    parts: dict[int, list[JsonObject]] = {}
    for chunk in objects(copy(events)):
        response |= chunk
        for piece in objects(chunk.get("candidates")):
            index = as_count(piece.get("index"))
            candidates.setdefault(index, {}).update(piece)
            parts.setdefault(index, []).extend(parts_of(piece))
    if is_blocked(response):
        return response
    if "error" in response or not candidates or not all(one.get("finishReason") for one in candidates.values()):
        return None
    for index, candidate in candidates.items():
        if parts[index]:
            candidate["content"] = {"parts": join_texts(parts[index]), "role": "model"}
    return {**response, "candidates": list(candidates.values())}


def codec_without_sse(request: HttpRequest) -> Codec | None:
    if request.path.endswith(":streamGenerateContent") and "alt=sse" not in request.query:
        return _JsonArray()
    return None


class _JsonArray:
    """Frames chunks as the members of one JSON array, which is the form without `?alt=sse`."""

    content_type = "application/json"
    garbage = b'[{"candidates": <garbage that is not JSON'

    def encode(self, events: list[Event]) -> list[bytes]:
        frames = [b",\r\n" + encode(event) for event in expand(events)] or [b""]
        frames[0] = b"[" + frames[0].removeprefix(b",\r\n")
        frames[-1] += b"]"
        return frames

    def reader(self) -> "_JsonArrayReader":
        return _JsonArrayReader()


class _JsonArrayReader:
    """Reads the chunks once the array has closed."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._received = bytearray()

    def feed(self, data: bytes) -> None:
        self._received += data
        if data.rstrip().endswith(b"]"):
            self.events[:] = objects(decode_or(bytes(self._received), None))

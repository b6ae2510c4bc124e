"""Convert a vcrpy cassette, by recording its interactions as if they had just come from an upstream."""

import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from _looptape_server.cassette.document import MAX_BYTES, CassetteError, parse_document, read_bytes
from _looptape_server.cassette.load import Cassette
from _looptape_server.engine.engine import handle
from _looptape_server.engine.log import Log
from _looptape_server.engine.state import State
from _looptape_server.model.http import HttpRequest, Relay
from _looptape_server.providers.registry import APIS, providers, visitor_for
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.settings import Settings
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, encode


class NothingToImport(CassetteError):
    """A file is no vcrpy cassette, or has only requests to other services."""


def import_vcr(source: Path, target: Path, data: bytes | None = None) -> Counter[str]:
    """Write `target`, and count the interactions that became `calls` or `exchanges`, or were `skipped`.

    `data` is the content of `source`, if that has been read already.
    """
    state = State(Cassette(), Log(Settings()))
    recorder = state.recorder = LiveRecorder(target, Destination("http://localhost", {}), state.player, afresh=True)
    recorder.run = None
    skipped = 0
    for number, interaction in enumerate(_interactions(source, data or read_bytes(source)), 1):
        try:
            if not _record(state, as_object(interaction)):
                skipped += 1
        except (ValueError, TypeError, zlib.error, RecursionError) as error:
            raise CassetteError(f"{source}: interaction {number} cannot be read: {error}") from None
    if recorder.broken or not recorder.draft.replies + recorder.draft.exchanges:
        *others, last = (provider.title for provider in providers().values())
        names = f"{', '.join(others)} or {last}"
        kind = CassetteError if recorder.broken else NothingToImport
        raise kind(f"{source} has no request to {names} that can be converted")
    recorder.close(keep=True)
    return Counter(calls=len(recorder.draft.replies), exchanges=len(recorder.draft.exchanges), skipped=skipped)


def _interactions(source: Path, data: bytes) -> list[Any]:
    document = parse_document(data, str(source), binary=True).value
    if "interactions" not in as_object(document):
        raise NothingToImport(f"{source}: this is no vcrpy cassette: it has no `interactions`")
    return as_list(document["interactions"])


def _record(state: State, interaction: JsonObject) -> bool:
    """Record one interaction. False if it is another service's."""
    request, response = as_object(interaction.get("request")), as_object(interaction.get("response"))
    url = urlsplit(as_text(request.get("uri")))
    own_hosts = {urlsplit(provider.origin).hostname for provider in providers().values()}
    path = url.path if url.hostname in own_hosts else _model_path(url.path)
    if path is None:
        return False
    if visitor := visitor_for(url.hostname or "", url.port or 443, url.path):
        path = visitor.prefix + path
    method = as_text(request.get("method")).upper()
    relay = handle(state, HttpRequest(method, unquote(path), dict(_headers(request)), _body(request), url.query))
    if not isinstance(relay, Relay):
        raise ValueError("its request is not JSON")
    status: Any = as_object(response.get("status")).get("code", response.get("status_code", 200))
    relay.observer.begin(int(status), _headers(response), 0)
    relay.observer.feed(_body(response), 0)
    relay.observer.finish(0)
    return True


def _model_path(path: str) -> str | None:
    """Find an API's path at the end of a gateway's, which may put a prefix before it or in place of its `/v1`."""
    for slash in re.finditer("/", path):
        end = path[slash.start() :]
        for candidate in (end, f"/v1{end}"):
            if any(api.route(HttpRequest("POST", candidate, {})) is not None for api in APIS.values()):
                return candidate
    return None


def _headers(message: JsonObject) -> list[tuple[str, str]]:
    given = as_object(message.get("headers")).items()
    return [
        (str(name).lower(), value)
        for name, values in given
        for value in as_list(values) or [values]
        if type(value) is str
    ]


def _body(message: JsonObject) -> bytes:
    """vcrpy's versions and serializers each have their own place for it."""
    if "parsed_body" in message:
        return encode(message["parsed_body"])
    body = message.get("body", message.get("content"))
    body = body.get("string") if isinstance(body, dict) else body
    if not isinstance(body, bytes):
        return as_text(body).encode()
    encoding = dict(_headers(message)).get("content-encoding", "")
    if body.startswith(b"\x1f\x8b") and encoding in ("gzip", ""):
        return _inflated(body)
    if encoding in ("br", "zstd", "deflate") and not body.lstrip().startswith((b"{", b"event:", b"data:")):
        if encoding == "deflate":
            return _inflated(body)
        raise ValueError(f"its body is compressed with {encoding}. Record it with `decode_compressed_response=True`")
    return body


def _inflated(body: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)  # Either header: gzip's or zlib's.
    data = inflater.decompress(body, MAX_BYTES)
    if not inflater.eof:
        raise ValueError(f"its compressed body is cut short, or comes to over {MAX_BYTES // 2**20} MiB")
    return data

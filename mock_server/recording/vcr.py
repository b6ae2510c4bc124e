"""Convert a vcrpy cassette, by letting the recorder hear its exchanges."""

import zlib
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mock_server.apis import APIS
from mock_server.cassette.document import MAX_BYTES, CassetteError, parse_document, read_bytes
from mock_server.cassette.load import Cassette
from mock_server.log import Log
from mock_server.messages import Incoming, Relay
from mock_server.pipeline import Pipeline
from mock_server.recording.destination import Destination
from mock_server.recording.recorder import Recorder
from mock_server.wire import Object, as_list, as_object, as_text, encode

_HOSTS = {urlsplit(api.provider.origin).hostname for api in APIS.values()}


def convert(source: Path, target: Path) -> Counter[str]:
    """Returns how many interactions became `calls`, became `exchanges`, or were `skipped` as another service's."""
    pipeline = Pipeline(Cassette(), Log())
    recorder = Recorder(target, "all", Destination("http://localhost", {}), pipeline.player, pipeline.lock, {})
    pipeline.recorder, skipped = recorder, 0
    for number, interaction in enumerate(_interactions(source), 1):
        try:
            skipped += not _hear(pipeline, as_object(interaction))
        except (ValueError, TypeError, zlib.error, RecursionError) as error:
            raise CassetteError(f"{source}: interaction {number} cannot be read: {error}") from None
    if recorder.broken or not recorder.draft.replies + recorder.draft.exchanges:
        raise CassetteError(f"{source} has no request to Anthropic or OpenAI that can be converted")
    recorder.close(keep=True)
    return Counter(calls=len(recorder.draft.replies), exchanges=len(recorder.draft.exchanges), skipped=skipped)


def _interactions(source: Path) -> list[Any]:
    document = parse_document(read_bytes(source), str(source), binary=True).value
    if "interactions" not in as_object(document):
        raise CassetteError(f"{source}: this is no vcrpy cassette: it has no `interactions`")
    return as_list(document["interactions"])


def _hear(pipeline: Pipeline, interaction: Object) -> bool:
    request, response = as_object(interaction.get("request")), as_object(interaction.get("response"))
    url = urlsplit(as_text(request.get("uri")))
    # A gateway may put a prefix before the path.
    path = next((api.path for api in APIS.values() if url.path.endswith(api.path.removeprefix("/v1"))), None)
    if url.hostname in _HOSTS:
        path = url.path
    if path is None:
        return False
    method = as_text(request.get("method")).upper()
    relay = pipeline.handle(Incoming(method, path, dict(_headers(request)), _body(request), url.query))
    if not isinstance(relay, Relay):
        raise ValueError("its request is not JSON")
    status: Any = as_object(response.get("status")).get("code", response.get("status_code", 200))
    relay.witness.begin(int(status), _headers(response), 0)
    relay.witness.feed(_body(response), 0)
    relay.witness.finish(0)
    return True


def _headers(message: Object) -> list[tuple[str, str]]:
    given = as_object(message.get("headers")).items()
    return [
        (str(name).lower(), value)
        for name, values in given
        for value in as_list(values) or [values]
        if type(value) is str
    ]


def _body(message: Object) -> bytes:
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

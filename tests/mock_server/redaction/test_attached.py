"""Attached text is scrubbed like any other."""

import base64

import pytest

from _looptape_server.cassette.leaks import lint_cassette
from _looptape_server.cassette.side_files import as_stored, extract, folder_of
from _looptape_server.redaction.scrubber import Scrubber
from looptape import MockServer
from tests.mock_server.redaction.samples import TOKEN
from tests.support.upstream import recording
from tests.support.wire import CHAT, Raw, body_for


def packed(token, lines=0, encoding="utf-8", encode=base64.b64encode):
    return encode((f"Café???\nAPI_TOKEN={token}\n" + "# A comment.\n" * lines).encode(encoding)).decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("key, prefix", [("data", ""), ("bytes", ""), ("url", "data:text/csv;charset=utf-8;base64,")])
def test_each_form_is_scrubbed_and_keeps_the_rest(key, prefix, encode, encoding):
    sent = {key: prefix + packed(TOKEN, 1, encoding, encode)}
    assert Scrubber().value(sent) == {key: prefix + packed("[redacted]", 1, encoding)}


def test_binary_data_stays():
    sent = {"data": base64.b64encode(f"\0\1API_TOKEN={TOKEN}".encode()).decode()}
    assert Scrubber().value(sent) == sent


def attach(server, data):
    file = {"type": "file", "file": {"filename": "a.txt", "file_data": f"data:text/plain;base64,{data}"}}
    return Raw(server.url, CHAT, body_for(CHAT, [{"role": "user", "content": [file]}]))


@pytest.mark.parametrize("lines", [0, 1000])
def test_it_is_not_stored_and_matches_with_another_token(path, lines):
    with recording(path, ["ok"]) as recorder:
        attach(recorder, packed(TOKEN, lines))
    assert extract(packed("[redacted]", lines), {}) in path.read_text()
    assert lint_cassette(path) == []
    with MockServer(path) as server:
        assert attach(server, packed("FAKEother9876543210fedcba", lines)).status == 200


@pytest.mark.parametrize("lines", [0, 1000])
def test_one_that_is_stored_already_matches_and_lint_finds_it(path, lines):
    with recording(path, ["ok"]) as recorder:
        attach(recorder, packed("nothing", lines))
    files = {}
    path.write_text(
        path.read_text().replace(extract(packed("nothing", lines), {}), extract(packed(TOKEN, lines), files))
    )
    for name, data in files.items():
        (folder_of(path) / name).write_bytes(as_stored(data))
    assert [kind for _, kind in lint_cassette(path)] == ["a credential in an attached text"]
    with MockServer(path) as server:
        assert attach(server, packed(TOKEN, lines)).status == 200

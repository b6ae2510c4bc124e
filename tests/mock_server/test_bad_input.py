"""No request gets a 500 or a hang, no cassette a traceback, and no client can harm the server."""

import copy
import gc
import itertools
import json
import random
import socket
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from _looptape_server import standalone
from _looptape_server.cassette.document import parse_document
from _looptape_server.cassette.load import from_document
from _looptape_server.checks.rules import Trait
from _looptape_server.engine.respond import Responder
from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.registry import rule_ids
from _looptape_server.standalone import Standalone
from looptape import CassetteError, MockServer, Tape
from tests.support.mutation import ROUNDS, SEED, mutated, places
from tests.support.rules import converse_cases, gemini_cases, interactions_cases
from tests.support.rules.cases import ACCEPTED, BROKEN
from tests.support.wire import APIS, CALL, CHAT, MESSAGES, PATHS, RESPONSES, Raw, body_for, every_api, rules_of

RECORDINGS = sorted((Path(__file__).parent / "recording/format_1").iterdir())


def send(server, path, body, method="POST"):
    """Everything but the socket, and then everything that a report would look at."""
    handle = server.handle if isinstance(server, Standalone) else server.core.handle
    answer = handle(HttpRequest(method, path, {}, json.dumps(body).encode()))
    assert answer.status < 500 or server.calls[-1].response["error"]
    assert [problem.message for problem in server.problems if problem.rule == "internal-error"] == [], body
    assert server.core.handle(HttpRequest("GET", "/_looptape/calls", {})).status == 200
    return answer


@every_api
@pytest.mark.parametrize(
    "disable", [(), [id for id in rule_ids() if id != "internal-error"]], ids=["rules", "no rules"]
)
def test_any_mutation_of_a_request(api, disable):
    choose = random.Random(f"{SEED}{api}{bool(disable)}")
    script = [{"thinking": "Hm.", "text": "On it.", "tool_use": [CALL, CALL], "times": "forever"}]
    with MockServer(script) as server:
        first = Raw(server.url, api, body_for(api)).json
    [recorded] = [from_document(parse_document(file.read_bytes(), "")) for file in RECORDINGS if file.stem == api]
    history = [
        *body_for(api)["input" if api == RESPONSES else "messages"],
        *server.core.state.log.memory.get(first["id"]).output,
    ]
    chained = {"previous_response_id": first["id"], "thread": {"previous_message_id": first["id"]}, "stream": True}
    seeds = [body for one, body in [*ACCEPTED.values(), *(case for case, _ in BROKEN.values())] if one == api]
    seeds = [body for body in seeds if len(str(body)) < 2000] + [body_for(api, history), body_for(api, **chained)] * 15
    donors = [place for seed in seeds for place in places(seed)]
    for number in range(ROUNDS):
        server = MockServer(recorded if number % 5 == 0 else script, disable=disable, play="per-conversation")
        send(server, PATHS[api], body_for(api))
        send(server, PATHS[api], mutated(choose.choice(seeds), donors, choose))


@pytest.mark.parametrize(
    "cases", [gemini_cases, interactions_cases, converse_cases], ids=["gemini", "interactions", "converse"]
)
@pytest.mark.parametrize(
    "disable", [(), [id for id in rule_ids() if id != "internal-error"]], ids=["rules", "no rules"]
)
def test_any_mutation_of_a_request_with_the_model_in_its_url(cases, disable):
    choose = random.Random(f"{SEED}{cases.__name__}{bool(disable)}")
    script = [{"thinking": "Hm.", "text": "On it.", "tool_use": [CALL, CALL], "times": "forever"}]
    seeds = [*cases.ACCEPTED.values(), *(request for request, _ in cases.BROKEN.values())]
    donors = [place for _, body in seeds for place in places(body)]
    for _ in range(ROUNDS // 3):
        path, body = choose.choice(seeds)
        send(MockServer(script, disable=disable), path, mutated(body, donors, choose))


def test_any_mutation_of_a_request_to_another_endpoint():
    choose, server = random.Random(SEED), MockServer([{"text": "Hi", "times": "forever"}])
    id = json.loads(send(server, "/v1/conversations", {}).chunks[0])["id"]
    items = {"items": [{"role": "user", "content": "Hi", "id": "a"}], "metadata": {"a": "b"}}
    seeds = {
        "/v1/embeddings": {"model": "m", "input": ["a"], "dimensions": 4, "encoding_format": "base64"},
        "/v1/moderations": {"input": ["a"]},
        "/v1/messages/count_tokens": body_for(APIS[0]),
        "/v1/messages/batches": {"requests": [{"custom_id": "a", "params": body_for(APIS[0])}]},
        "/v1/batches": {"input_file_id": "a", "endpoint": PATHS[CHAT]},
        "/v1/files": {},
        f"/v1/conversations/{id}/items": items,
        "/v1/responses": body_for(RESPONSES, conversation=id),
        "/model/m/invoke-with-response-stream": body_for(APIS[0]),
        "/model/m/count-tokens": {"input": {"invokeModel": {"body": "e30="}}},
    }
    donors = list(places(seeds))
    for _ in range(ROUNDS):
        server, path = MockServer([{"text": "Hi", "times": "forever"}]), choose.choice(list(seeds))
        send(server, "/v1/conversations", mutated(items, donors, choose))
        send(server, path, mutated(seeds[path], donors, choose))
        send(server, f"/v1/conversations/{id}/items", None, "GET")


@pytest.mark.parametrize("key", [Trait.THOUGHTS.name, str(Trait.THOUGHTS)])
def test_a_key_cannot_pass_for_a_trait_of_the_history(key):
    with MockServer(["Hi"]) as server:
        assert Raw(server.url, MESSAGES, body_for(MESSAGES, model="claude-sonnet-5-5", **{key: 1})).status == 200
    assert rules_of(server) == ["anthropic-extra-field"]


def steps(api, body):
    """How many functions the server calls for a request: its cost, without a clock."""
    server, counter = MockServer(["Hi"]), itertools.count()
    incoming = HttpRequest("POST", PATHS[api], {}, json.dumps(body).encode())
    sys.setprofile(lambda *_: next(counter))
    try:
        server.core.handle(incoming)
    finally:
        sys.setprofile(None)
    return next(counter)


def test_ten_times_any_list_costs_at_most_ten_times_the_steps():
    for api, body in [*ACCEPTED.values(), *(case for case, _ in BROKEN.values())]:
        body = copy.deepcopy(body)
        for members in [holder[key] for holder, key in places(body) if isinstance(holder[key], list)]:
            original, costs = members[:], []
            for times in (10, 100) if len(str(body)) < 2000 else ():
                members[:] = original * times
                costs.append(steps(api, body))
            members[:] = original
            assert not costs or costs[1] <= 10 * costs[0], body


EVERY_KEY = b"""
play: once
ignore: [{regex: a}, {path: 'messages[*].content'}]
redact: [secret]
exchanges:
  - {request: {method: POST, path: /v1/other, json: {}}, response: {status: 200, headers: {a: b}, base64: QQ==}}
replies:
  - {content: [a, {json: [1]}, {type: other}, {tool_use: {name: f, id: a, input: '{'}}], times: 2}
  - {text: a, usage: {input_tokens: 1}}
  - {refusal: no, stop_reason: max_tokens, fault: {error_after: 1}, delay: 0, pace: 1, when: {user: {regex: ''}}}
  - {error: {status: 429, retry_after: 1, details: {}}, expect: {tools: [a]}}
"""


def use(load):
    try:
        cassette = load()
    except CassetteError:
        return
    for stream in (False, True):
        server = MockServer(cassette)
        for api in APIS:
            send(server, PATHS[api], body_for(api, stream=stream))
        send(server, "/v1/other", {})
        server.core.report_unused()


def test_any_mutation_of_a_cassette():
    choose, texts = random.Random(SEED), [EVERY_KEY, EVERY_KEY, *(file.read_bytes() for file in RECORDINGS)]
    values = [parse_document(text, "").value for text in texts]
    donors = list(places(values))
    for _ in range(ROUNDS // 2):
        value = json.dumps(mutated(choose.choice(values), donors, choose)).encode()
        text = bytearray(choose.choice(texts))
        for _ in range(choose.randint(1, 3)):
            at = choose.randrange(len(text))
            text[at : at + choose.choice([0, 1, 1, 9])] = bytes([choose.choice(b"\n\t :-[]{}'\"&*!|>#,?%0\xff\0")])
        for data in (value, bytes(text)):
            use(lambda: from_document(parse_document(data, "cassette")))  # noqa: B023 (used at once)


def test_a_bug_in_looptape_fails_the_test_loudly_as_ours(monkeypatch):
    monkeypatch.setattr(Responder, "build", None)
    with pytest.raises(AssertionError, match=r"(?s)internal-error.*a bug in looptape"), Tape(["Hi"]) as tape:
        assert Raw(tape.url, CHAT, body_for(CHAT)).status == 400


HEAD = b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\n"


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (HEAD + b"content-length: 99999999999\r\n\r\n", 413),
        (HEAD + b"content-encoding: gzip\r\ncontent-length: 4\r\n\r\nnope", 400),
        (HEAD + b"x-stainless-retry-count: \xff\xb2\r\ncontent-length: 2\r\n\r\n{}", 400),
        (b"GET /v1/%ff\xff%00?\xff HTTP/1.1\r\nhost: localhost\r\n\r\n", 404),
        (b"GET /v1/models/%ff\xff HTTP/1.1\r\nhost: localhost\r\n\r\n", 200),
        (b"GET /_looptape/calls HTTP/1.1\r\nhost: \xff\r\n\r\n", 403),
        (HEAD + b"expect: 100-continue\r\ncontent-length: 2\r\n\r\n", 100),
        (HEAD + b"content-length: 100\r\n\r\n{", None),
        (HEAD, None),
    ],
)
def test_a_client_that_speaks_badly_or_hangs_up(sent, status, caplog):
    with MockServer(["Hi"]) as server:
        with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=30) as client:
            client.sendall(sent)
            # aiohttp's two parsers differ on bytes that are not ASCII, and may refuse them themselves.
            assert status is None or int(client.recv(12)[9:]) in (status, *[400] * (not sent.isascii()))
        assert Raw(server.url, CHAT, body_for(CHAT)).status == 200
        assert Raw(server.url, "/_looptape/calls", method="GET").status == 200
    assert "internal-error" not in rules_of(server) and caplog.records == []


def test_two_hundred_connections_at_once():
    together = threading.Barrier(200)

    def ask(_):
        together.wait(60)
        return Raw(server.url, CHAT, body_for(CHAT)).json["choices"][0]["message"]["content"]

    replies = [{"text": str(number), "delay": 0.2} for number in range(200)]
    with MockServer(replies) as server, ThreadPoolExecutor(200) as pool:
        assert sorted(map(int, pool.map(ask, range(200)))) == list(range(200))


def test_a_stand_alone_log_is_capped_and_says_so_and_a_tests_is_not(monkeypatch):
    monkeypatch.setattr(standalone, "LOG_CAP", 2**20)
    news, script = [], [{"text": "Hi", "times": "forever"}]
    capped, whole = Standalone(script, on_news=news.append), MockServer(script)
    for server in (capped, whole):
        for _ in range(30):
            send(server, PATHS[RESPONSES], {"model": "m", "input": "x" * 100_000})
    health = json.loads(send(capped, "/_looptape/health", None, "GET").chunks[0])
    assert (len(capped.calls), health["dropped"], len(whole.calls)) == (3, 27, 30)
    assert news == ["The log has reached 1 MiB. From now on, the oldest requests are dropped."]
    first = whole.calls[0].response["id"]
    assert [send(server, f"/v1/responses/{first}", None, "GET").status for server in (capped, whole)] == [404, 200]


def test_a_closed_tape_is_let_go_of():
    def used():
        with Tape(["Hi"]) as tape:
            tape.openai.responses.create(model="m", input="Hi")
        return weakref.ref(tape)

    used()
    threads, tapes = set(threading.enumerate()), [used() for _ in range(20)]
    gc.collect()
    assert ([tape() for tape in tapes[:-1]], set(threading.enumerate()) - threads) == ([None] * 19, set())

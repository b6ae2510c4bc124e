"""The endpoints that need no script, through the real SDKs with their strict validation on."""

import json
import math

import anthropic
import openai
import pytest

from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import (
    CHAT,
    LOOP,
    MESSAGES,
    QUESTION,
    RESPONSES,
    Raw,
    body_for,
    client_for,
    ids_of,
    results_for,
    rules_of,
)

pytestmark = pytest.mark.newest_sdks


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def claude(server):
    return client_for(MESSAGES, server.url, _strict_response_validation=True)


@pytest.fixture
def gpt(server):
    return client_for(CHAT, server.url, _strict_response_validation=True)


def test_token_counts_agree_with_usage_and_are_no_calls(server, claude, gpt):
    server.reply("Hi", times=2)
    body = body_for(MESSAGES, system="Be brief.")
    counted = claude.messages.count_tokens(**{key: body[key] for key in body if key != "max_tokens"})
    assert counted.input_tokens == claude.messages.create(**body).usage.input_tokens
    body = body_for(RESPONSES, instructions="Be brief.")
    assert gpt.responses.input_tokens.count(**body).input_tokens == gpt.responses.create(**body).usage.input_tokens
    assert (len(server.requests), len(server.calls), server.problems) == (4, 2, [])


def test_each_provider_has_its_own_models(claude, gpt):
    assert "claude-haiku-4-5" in [model.id for model in claude.models.list()]
    assert "gpt-4.1" in [model.id for model in gpt.models.list()]
    assert (claude.models.retrieve("mine").type, gpt.models.retrieve("mine").object) == ("model", "model")


def test_embeddings(server):
    def vectors(given, **more):
        return [
            one.embedding for one in client_for(CHAT, server.url).embeddings.create(model="m", input=given, **more).data
        ]

    a, b, again = vectors(["a", "b", "a"])
    assert (len(a), a == again, a == b, math.hypot(*a)) == (1536, True, False, pytest.approx(1))
    assert vectors("a", encoding_format="float") == [a]
    assert [len(one) for one in vectors([1, 2, 3], dimensions=8) + vectors([[1], [2]], dimensions=8)] == [8, 8, 8]
    with pytest.raises(openai.BadRequestError, match="dimensions"):
        vectors("a", dimensions=10**9)


def test_moderations(gpt):
    assert [result.flagged for result in gpt.moderations.create(input=["a", "b"]).results] == [False, False]


def test_retrieving_and_deleting_a_response(server, gpt):
    server.reply("Hi").reply("Unstored")
    made, unstored = (gpt.responses.create(model="m", input="Hello", store=store) for store in (True, False))
    assert gpt.responses.retrieve(made.id) == made
    with gpt.responses.stream(response_id=made.id) as stream:
        assert stream.get_final_response().output_text == "Hi"
    assert [item.content[0].text for item in gpt.responses.input_items.list(made.id)] == ["Hello"]
    gpt.responses.delete(made.id)
    for id in (made.id, unstored.id):
        with pytest.raises(openai.NotFoundError, match=f"Response with id '{id}' not found"):
            gpt.responses.retrieve(id)


def test_a_conversation_holds_the_history(server, gpt):
    server.load([LOOP[0], {"text": "Done.", "expect": {"user": "481516"}}])
    id = gpt.conversations.create(items=[QUESTION]).id
    first = gpt.responses.create(**body_for(RESPONSES, [], conversation=id))
    with pytest.raises(openai.BadRequestError, match="No tool output found"):
        gpt.responses.create(model="m", input="And?", conversation=id)
    gpt.responses.create(**body_for(RESPONSES, results_for(RESPONSES, ids_of(RESPONSES, first)), conversation=id))
    [added] = gpt.conversations.items.create(id, items=[{"role": "user", "content": "Thanks"}]).data
    assert gpt.conversations.items.retrieve(added.id, conversation_id=id) == added
    gpt.conversations.items.delete(added.id, conversation_id=id)
    kinds = [item.type for item in gpt.conversations.items.list(id, order="asc", limit=3)]
    assert kinds == ["message", "function_call", "function_call_output", "message"]
    assert gpt.conversations.update(id, metadata={"a": "b"}).metadata == gpt.conversations.retrieve(id).metadata
    assert gpt.conversations.delete(id).deleted
    assert rules_of(server) == ["responses-chained-call-without-output"]


def test_a_recorded_conversation_can_be_changed(tmp_path):
    def run(url, result):
        gpt = client_for(CHAT, url)
        id = gpt.conversations.create().id
        first = gpt.responses.create(**body_for(RESPONSES, conversation=id))
        results = results_for(RESPONSES, ids_of(RESPONSES, first), result)
        return gpt.responses.create(**body_for(RESPONSES, results, conversation=id)).output_text

    with recording(tmp_path / "c.yaml", LOOP) as recorder:
        run(recorder.url, "shipped")
    with recording(tmp_path / "c.yaml", [{"text": "New", "expect": {"user": "481516"}}], "changed") as recorder:
        assert (run(recorder.url, "lost"), len(recorder.provider.requests)) == ("New", 1)
    with MockServer(tmp_path / "c.yaml") as server:
        assert run(server.url, "lost") == "New"


def test_a_message_batch(server, claude):
    server.reply("One").reply(error=529)
    requests = [{"custom_id": id, "params": body_for(MESSAGES)} for id in "ab"]
    batch = claude.messages.batches.create(requests=requests)
    counts = claude.messages.batches.retrieve(batch.id).request_counts
    assert (batch.processing_status, counts.succeeded, counts.errored) == ("in_progress", 1, 1)
    one, two = claude.messages.batches.results(batch.id)
    assert (one.custom_id, one.result.message.content[0].text, two.result.error.error.type) == (
        "a",
        "One",
        "overloaded_error",
    )
    assert ([batch.id for batch in claude.messages.batches.list()], len(server.calls)) == ([batch.id], 2)
    with pytest.raises(anthropic.BadRequestError, match="custom_id"):
        claude.messages.batches.create(requests=requests * 2)


@pytest.mark.parametrize(
    ("endpoint", "body"),
    [
        ("/v1/chat/completions", body_for(CHAT)),
        ("/v1/responses", body_for(RESPONSES)),
        ("/v1/embeddings", {"input": "a"}),
    ],
)
def test_an_openai_batch(server, gpt, endpoint, body):
    server.reply("One")
    lines = [{"custom_id": id, "method": "POST", "url": endpoint, "body": one} for id, one in (("a", body), ("b", {}))]
    content = "".join(f"{json.dumps(line)}\r\n" for line in lines).encode()
    file = gpt.files.create(file=("in.jsonl", content), purpose="batch")
    assert gpt.files.content(file.id).content == content
    batch = gpt.batches.retrieve(
        gpt.batches.create(input_file_id=file.id, endpoint=endpoint, completion_window="24h").id
    )
    good, bad = (json.loads(gpt.files.content(id).text) for id in (batch.output_file_id, batch.error_file_id))
    assert (batch.status, good["custom_id"], good["response"]["status_code"]) == ("completed", "a", 200)
    assert (bad["custom_id"], bad["response"]["status_code"]) == ("b", 400)
    assert gpt.files.delete(file.id).deleted and len(list(gpt.files.list())) == 2


def test_anthropics_files(claude):
    file = claude.beta.files.upload(file=("a.pdf", b"%PDF\xff\r\n"))
    assert (file.mime_type, file.size_bytes) == ("application/pdf", 7)
    assert claude.beta.files.retrieve_metadata(file.id) == file


def test_a_websocket_is_refused_clearly(server):
    answer = Raw(server.url, "/v1/realtime", method="GET", headers={"upgrade": "websocket", "connection": "upgrade"})
    assert answer.status == 426
    assert answer.json["error"]["message"].startswith("looptape: WebSockets are not supported")


def test_anthropics_lists_are_paged(claude):
    ids = [claude.beta.files.upload(file=("a.txt", b"a")).id for _ in range(23)][::-1]
    assert len(claude.beta.files.list().data) == 20
    assert [file.id for file in claude.beta.files.list(limit=7)] == ids
    assert [file.id for file in claude.beta.files.list(ids=[ids[1], ids[22], "gone"])] == [ids[1], ids[22]]
    models = [model.id for model in claude.models.list(limit=2)]
    assert models == [model.id for model in claude.models.list(limit=1000).data]
    assert [model.id for model in claude.models.list(before_id=models[3], limit=2).data] == models[1:3]


def test_openais_lists_are_paged(gpt):
    ids = [gpt.files.create(file=("a", b"a"), purpose=purpose).id for purpose in ("batch", "vision", "batch")]
    assert [file.id for file in gpt.files.list(purpose="batch", order="asc", limit=1)] == ids[::2]
    assert [file.id for file in gpt.files.list(limit=2).data] == [ids[2], ids[1]]
    conversation = gpt.conversations.create(items=[QUESTION] * 20)
    gpt.conversations.items.create(conversation.id, items=[QUESTION])
    items = gpt.conversations.items.list(conversation.id)
    assert (len(items.data), len(list(items))) == (20, 21)
    with pytest.raises(openai.BadRequestError, match="limit"):
        gpt.files.list(limit=0)


def test_a_compacted_history_can_be_sent_back(server):
    gpt = client_for(CHAT, server.url)
    server.reply("One").reply("Two")
    first = gpt.responses.create(model="m", input="Hello")
    compacted = gpt.responses.compact(model="m", previous_response_id=first.id)
    assert [item.type for item in compacted.output] == ["message", "compaction"]
    history = [item.to_dict(warnings=False) for item in compacted.output]  # The SDK's types lack a user's message.
    assert gpt.responses.create(model="m", input=[*history, QUESTION]).output_text == "Two"
    assert server.problems == []

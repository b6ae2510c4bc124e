"""Any reply survives stream and fold, and save and load. The event reader does not care how bytes are split."""

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from _looptape_server.cassette.document import parse_document
from _looptape_server.cassette.yaml_writer import yaml_member
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import canonical
from _looptape_server.wire.sse import SseReader
from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import CHAT, Raw, body_for, every_api

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

AWKWARD = [*" \n\t\r\"'\\#:-|>&*!%@`{}[],$é🎉\x00\x85\u2028\ufeff", "<<", "---", "...", "null", "1e3", "012", "no", "a"]
TEXT = st.text(max_size=12) | st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False, allow_infinity=False) | TEXT
)
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=8
)
CALL = st.fixed_dictionaries({"name": st.just("f"), "input": st.dictionaries(TEXT, JSON, max_size=2)})
PART = st.one_of(
    *(st.fixed_dictionaries({key: TEXT}) for key in ("text", "thinking", "refusal")),
    CALL.map(lambda call: {"tool_use": call}),
)
REPLY = st.lists(PART, max_size=4).map(lambda parts: {"content": parts})


@settings(seeded, max_examples=400)
@given(JSON)
@example({"\xa00": None})
def test_any_json_survives_yaml(value):
    text = f"replies:\n{yaml_member({'a': value})}\n{yaml_member({'b': value})}"
    assert canonical(parse_document(text.encode(), "x").value) == canonical({"replies": [{"a": value}, {"b": value}]})


@every_api
@settings(seeded, max_examples=40)
@given(reply=REPLY, question=TEXT)
def test_any_reply_survives_stream_and_fold_and_save_and_load(path, api, reply, question):
    usage = {"stream_options": {"include_usage": True}} if api == CHAT else {}
    body = body_for(api, [{"role": "user", "content": f"Q{question}"}])
    with recording(path, [reply]) as recorder:
        live = Raw(recorder.url, api, {**body, "stream": True, **usage}).events
    rendered = recorder.provider.calls[0].response
    assert [APIS[api].normalize(item) for item in APIS[api].output(APIS[api].fold(live))] == [
        APIS[api].normalize(item) for item in APIS[api].output(rendered)
    ]
    with MockServer(path, play="repeat") as server:
        assert Raw(server.url, api, {**body, "stream": True, **usage}).events == [
            e for e in live if e != {"type": "ping"}
        ]
        assert Raw(server.url, api, body).json == APIS[api].fold(live)


LINES = st.sampled_from(
    [b"\n", b"\r\n", b"\r", b"data: ", b"event: a", b": note", b'{"type":"a"}', "é".encode(), b"[DONE]", b"\xff"]
)


@settings(seeded, max_examples=300)
@given(st.lists(LINES, max_size=30).map(b"".join), st.lists(st.integers(0, 200), max_size=12))
def test_the_event_reader_gives_the_same_however_bytes_are_split(data, cuts):
    whole, split, ends = SseReader(), SseReader(), sorted(cuts)
    whole.feed(data)
    for start, end in zip([0, *ends], [*ends, None], strict=True):
        split.feed(data[start:end])
    assert split.events == whole.events

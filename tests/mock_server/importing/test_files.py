"""Every form gives the same script, however it was saved. A wrong file gets its cause, and no file a traceback."""

import gzip
import json
import random

import pytest

from looptape import CassetteError
from tests.support.importing import (
    CHAT,
    QUESTION,
    REPLIES,
    SAMPLES,
    assistant,
    export,
    imported,
    lines,
    replies,
    replies_of,
    said_in,
    span,
    texts,
    user,
)
from tests.support.mutation import ROUNDS, SEED, mutated, places

every_sample = pytest.mark.parametrize("name", SAMPLES)


@every_sample
def test_each_form_gives_the_same_script(name):
    script = imported(SAMPLES[name])
    assert replies_of(script) == REPLIES
    assert said_in(script) == [QUESTION]
    assert "Left out" not in script.text and "folder" not in script.text


@every_sample
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_way_of_saving_makes_no_difference(name, encoding):
    plain = lines(SAMPLES[name])
    indented = "\n".join(json.dumps(value, indent=2) for value in SAMPLES[name])
    for text in plain.replace("\n", "\r\n"), f"\n{plain}\n\n", plain.rstrip(), indented:
        assert imported(text.encode(encoding)).text == imported(plain.encode()).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_last_line_may_be_cut_at_any_byte(encoding):
    whole = lines(CHAT).encode(encoding)
    last = r'{"role": "user", "content": "Où 😀 \ud83d\ude00\n", "more": [false, -1.5e-3]}'.encode(encoding)
    for end in range(2, len(last)):
        script = imported(whole + last[:end])
        assert replies_of(script) == REPLIES
        assert "1 unfinished line" in script.notes[0]


def test_half_an_emoji_is_replaced_and_a_whole_one_stays():
    data = json.dumps([user("Hi"), assistant("😀 \ud83d \\ud83d")]).encode()
    assert texts(data) == ["😀 \ufffd \\ud83d"]


def test_a_line_separator_inside_a_text_ends_no_line():
    assert replies([user("Hi"), assistant("a\u2028b\x85c")]) == [{"text": "a\u2028b\x85c"}]


@pytest.mark.parametrize("data", [b"interactions: []", b"{interactions: []}", b'{"version": 1, "interactions": []}'])
def test_a_vcrpy_cassette_is_told_apart(data):
    assert imported(data) is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "empty"),
        (b"[]", "empty list"),
        (gzip.compress(b"[]"), "compressed"),
        (lines([CHAT]).encode("cp1252"), "UTF-8"),
        (b"\n\x8f\x02\n\xff", "protobuf"),
        (b"role,content\nuser,Hi\n", "not JSON"),
        (b"replies:\n  - Hi\n", "looptape cassette"),
        (repr(CHAT).encode(), "json.dump"),
        (lines([CHAT]).encode()[:100], "cut short"),
        (json.dumps(CHAT, indent=2).encode()[:-10], "cut short"),
        (b'{"role": "user"}\n{"role": oops}\n{"role": "user"}\n', "line 2, column 10"),
        (b'{"role": "user"}\n{"role": "user",}\n', "line 2, column 1[67]"),
        (b"[" * 200 + b"]" * 200, "128 levels"),
        (b"[" * 100_000, "128 levels"),
        ([{"name": "app", "version": 1}], "name, version"),
        ([{"choices": []}], "response by itself"),
        ([{"resourceLogs": []}], "no spans"),
        ([{"name": "chat", "context": {}, "attributes": {}}], "console exporter"),
        ([export(span(1, {"http.method": "GET"}))], "1 span"),
        ([{"model": "m", "messages": [user("Hi")]}], "no reply"),
        ([user("Hi"), assistant([{"type": "tool-call"}])], "tool-call"),
        ([user("Hi"), assistant("", tool_calls=[{"name": "find", "args": {}}])], "no name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_gets_its_cause(content, cause):
    with pytest.raises(CassetteError, match=rf"^folder.log: .*{cause}"):
        imported(content)


def gives_a_script(content):
    """Import the first conversation of a file. Whatever is not refused must load."""
    try:
        script = imported(content, "1")
    except CassetteError:
        return False
    assert script is None or len(replies_of(script)) == script.replies, content
    return True


def opened(value):
    """Copy a value with the JSON in its strings parsed, as `{"json": ...}`, for a mutation to reach inside."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        return {"json": json.loads(value)}
    if isinstance(value, dict):
        return {key: opened(member) for key, member in value.items()}
    return [opened(member) for member in value] if isinstance(value, list) else value


def closed(value):
    if isinstance(value, dict):
        return json.dumps(value["json"]) if "json" in value else {key: closed(member) for key, member in value.items()}
    return [closed(member) for member in value] if isinstance(value, list) else value


@every_sample
def test_any_mutation_of_its_values(name):
    choose = random.Random(f"{SEED}{name}")
    donors = list(places(opened(SAMPLES)))
    sample = opened(SAMPLES[name])
    outcomes = [gives_a_script(closed(mutated(sample, donors, choose))) for _ in range(ROUNDS // 10)]
    assert sum(outcomes) > len(outcomes) / 4


def test_any_mutation_of_its_bytes():
    choose = random.Random(SEED)
    outcomes = set()
    for _ in range(ROUNDS):
        data = bytearray(lines(choose.choice(list(SAMPLES.values()))).encode(choose.choice(["utf-8", "utf-16"])))
        start = choose.randrange(len(data))
        data[start : start + choose.choice([0, 1, 2, 50, len(data)])] = choose.randbytes(choose.randint(0, 2))
        outcomes.add(gives_a_script(bytes(data)))
    assert outcomes == {True, False}

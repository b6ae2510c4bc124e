"""Reading cassettes: as people really write them, and as they get them wrong."""

import codecs
import json

import pytest

from _looptape_server.cassette.load import load
from looptape import CassetteError, MockServer


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(tmp_path / "c.yaml").replies

    return read


TEXT = "replies:\n  - text: |\n      Grüße\n      世界 🎉\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        f"# A comment\n---\n{TEXT}...\n",
        f"---\n{TEXT}---\n",
        TEXT.replace("text: ", "text:\t"),
        json.dumps(["Grüße\n世界 🎉\n"], indent="\t"),
        '{"replies": ["Grüße\\n世界 🎉\\n"]}',
        '- "Grüße\\n世界 🎉\\n"',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert [part.value for reply in read(content) for part in reply.parts] == ["Grüße\n世界 🎉\n"]


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *[(text, text) for text in ("012345", "no", "on", "12:30", "2026-01-05", "1_000", "0x1F", ".inf", "1e999")],
        *[("12", 12), ("0", 0), ("-0.5", -0.5), ("1e3", 1000.0), ("true", True), ("null", None), ("'12'", "12")],
    ],
)
def test_scalars_are_read_as_in_json(read, typed, value):
    [reply] = read(f"- tool_use:\n    name: f\n    input:\n      x: {typed}")
    assert repr(reply.calls[0].value) == repr({"x": value})


def test_what_only_looks_like_a_slip_is_read_as_written(read):
    replies = read("- 'Order #481' #1\n- text: a # 2\n  times: 2 #3\n- text: text:b\n- Note:c")
    assert [reply.parts[0].value for reply in replies] == ["Order #481", "a", "text:b", "Note:c"]
    assert read(json.dumps([text := "🎉 \\ud83c\\udf89"]))[0].parts[0].value == text


def test_a_number_where_text_belongs_stays_as_typed(read):
    assert [reply.parts[0].value for reply in read("- text: 3.10\n- 42\n- text: True")] == ["3.10", "42", "True"]


def test_a_number_in_quotes_is_a_number_where_one_belongs(read):
    [reply] = read("looptape: '1'\nreplies:\n  - {error: '429', times: '2', delay: '0.5'}")
    assert (reply.error.status, reply.times, reply.delay) == (429, 2, 0.5)


def test_too_many_values_are_refused(read, monkeypatch):
    monkeypatch.setattr("_looptape_server.cassette.document.MAX_VALUES", 50)
    with pytest.raises(CassetteError, match="at most 50 keys, values and brackets"):
        read("- a\n" * 100)


def test_anchors_and_merges(read):
    first, second = read("- &call {tool_use: {name: f}, times: 2}\n- {<<: *call, times: 3}")
    assert (first.times, second.times, second.calls[0].name) == (2, 3, "f")


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "line", "says"),
    [
        ("replies:\n  - text: a\n  - txet: b", 3, "unknown key 'txet'. Did you mean 'text'?"),
        ("replys: []", 1, "Did you mean 'replies'?"),
        ("- text: a\n  text: b", 2, "the key 'text' is repeated"),
        ("- tool_use:\n    name: f\n    inputs: {}", 3, "Did you mean 'input'?"),
        ("- tool_use: {input: {}}", 1, "`name` is missing"),
        ("- tool_use: get_weather", 1, "A call is `{name: ..., input: {...}}`"),
        ("- tool_use: [{name: f, id: a}, {name: g, id: a}]", 1, "share an id"),
        ("- text: a\n  times: 0", 2, "Write a count, or `forever`"),
        ("- text: a\n  stop_reason: end-turn", 2, "Did you mean 'end_turn'?"),
        ("- text: a\n  when: {user: {regex: '('}}", 2, "not a valid regex"),
        ("- text: a\n  when: {api: openai-chats}", 2, "Did you mean 'openai-chat'?"),
        ("- text: a\n  usage: {input_tokens: many}", 2, "must be a whole number"),
        ("- text: {a: 1}", 1, "Put it in quotes"),
        ("- Dear Sir: hello", 1, "A reply is text in quotes"),
        ("- times: 2", 1, "says nothing"),
        ("- text: a\n  error: 500", 1, "Make them two replies"),
        ("- error: 200", 1, "from 400 to 599"),
        ("- fault: stall", 1, "needs a number"),
        ("play: loop\nreplies: []", 1, "Choose from: once, repeat, per-conversation"),
        ("replies:\n  text: a", 1, "Start each with `- `"),
        ("looptape: 4\nreplies: []", 1, "Upgrade looptape"),
        ("interactions: []", 1, "looptape import"),
        ("replies:\n\t- text: a", 2, "Indent with spaces"),
        ("```yaml\n- a\n```", 1, "Remove the Markdown fence"),
        ("- text:\xa0a\n  times: 2", 2, "no-break space"),
        ("- text: Note: this\n", 1, "put text in quotes"),
        ('- a\n- text: "open\n- b\n', 2, "Close the quote"),
        ("- a\n---\n- b", 3, "one YAML document"),
        ("- !!python/name:os.system x", 1, "is not supported"),
        ("- &a [*a]", 1, "no anchor"),
        ("interactions: [!!binary aGk=]", 1, "looptape import"),
        ("- a\n- text:hello", 2, "put a space after `text:`"),
        ("- tool_use: {name: f, input: {city:Oslo}}", 1, "'city:Oslo' has no value"),
        ("- tool_use: {name: f, input: {city: Paris, France}}", 1, "'France' has no value"),
        ("- é\r\n- text: Ördér #481 shipped", 2, "YAML would drop the text"),
        ('- "C:\\Users"', 1, "a backslash starts an escape"),
        ("- text: 'It's ok'", 1, "needs double quotes"),
        ("- tool_use:\n  name: f", 2, "indent it further"),
        ("- Status: shipped", 1, "A reply is text in quotes"),
        ("replies:\n\xa0\xa0- text: a", 2, "no-break space"),
        ("- a\x1b[0m", 1, 'write it as "\\x1b"'),
        ("- a\n- café au lait".encode("latin-1"), 2, "Save the file as UTF-8"),
        ("[" * 200 + "]" * 200, 1, "nested deeper than 160"),
        (BOMB, 7, "aliases expand to more than 16 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_gives_the_file_the_line_and_a_suggestion(read, content, line, says):
    with pytest.raises(CassetteError) as raised:
        read(content)
    assert f"c.yaml:{line}: " in str(raised.value)
    assert says in str(raised.value)


def test_an_empty_file_and_a_folder_say_what_they_are(read, tmp_path):
    with pytest.raises(CassetteError, match="the cassette is empty"):
        read("# nothing yet\n")
    with pytest.raises(CassetteError, match="cannot be read"):
        load(tmp_path)


def test_a_missing_cassette_names_the_path_tried(tmp_path):
    with pytest.raises(CassetteError) as raised:
        MockServer(tmp_path / "gone.yaml")
    assert str(raised.value) == f"there is no cassette at {tmp_path / 'gone.yaml'}"


def test_replies_given_in_code_are_checked_too():
    with pytest.raises(CassetteError, match=r"replies\[1\].txet: unknown key"):
        MockServer(["a", {"txet": "b"}])
    with pytest.raises(CassetteError, match=r"reply 1: this cannot be sent as JSON"):
        MockServer().reply(json=object())

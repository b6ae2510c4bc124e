"""Accepting a change is a review: it refuses what no longer fits, and rewrites only what has changed."""

import difflib

import pytest

from looptape import MockServer, Tape
from tests.support.service import SYSTEM, HelpDesk, model, run
from tests.support.upstream import recording
from tests.support.varying import ANOTHER_DAY, on_another_day
from tests.support.wire import CHAT, MESSAGES, RESPONSES, Raw, Talk, body_for, both_forms, every_api

LONG = "".join(f"Rule {number}: be exact.\n" for number in range(40))
LOOKUP = [{"tool_use": {"name": "get_order", "input": {"id": "7"}}}, "It has shipped."]


def changed_lines(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


@every_api
@both_forms
def test_only_the_changed_line_is_rewritten(path, api, stream):
    with recording(path, model()) as server:
        desk = HelpDesk()
        run(server, api, desk.tools, f"{LONG}{desk.system}", stream)
    before = path.read_text().replace("\nreplies:\n", "\nreplies:\n  # The first step.\n") + "# The end.\n"
    path.write_text(before.replace("    usage:", "    # What it cost.\n    usage:"))
    before = path.read_text()

    def changed(server):
        desk = HelpDesk(now=ANOTHER_DAY)
        run(server, api, desk.tools, f"{LONG}{desk.system}".replace("5 days", "6 days"), stream)
        return desk.noted()

    with on_another_day(), Tape(path, record="accept") as tape:
        assert changed(tape) == [(1, 1, 1)]
    removed, added = changed_lines(before, path.read_text())
    assert added[1:] == removed[1:].replace("5 days", "6 days")
    [change] = tape.core.recorder.changes
    assert (change.subject, "[-5-]{+6+}" in change.description) == (
        "instructions" if api == RESPONSES else "system",
        True,
    )
    with on_another_day(), Tape(path) as tape:
        assert changed(tape) == [(1, 1, 1)]


@pytest.mark.parametrize(
    "failure", [{"error": "gone"}, {"id": 1, "errors": ["gone"]}, {"status": "error"}, {"ok": False}]
)
def test_a_json_result_is_an_error_by_its_fields(path, failure):
    def look_up(server, result):
        run(server, RESPONSES, {"get_order": lambda id: result})

    with recording(path, LOOKUP) as server:
        look_up(server, {"state": "shipped"})
    with Tape(path, record="accept") as tape:
        look_up(tape, {"error": None, "state": "shipped"})
    with pytest.raises(AssertionError, match="is now an error"), Tape(path, record="accept") as tape:
        look_up(tape, failure)


def raising(id):
    raise KeyError(id)


@every_api
@pytest.mark.parametrize(
    ("tools", "says"),
    [
        ({"lookup_order": lambda id: "shipped"}, "calls 'get_order', which the request does not offer"),
        ({"get_order": raising}, "the result of 'get_order' is now an error: KeyError"),
    ],
)
def test_a_reply_that_no_longer_fits_is_refused(path, api, tools, says):
    with recording(path, LOOKUP) as server:
        run(server, api, {"get_order": lambda id: "shipped"})
    before = path.read_text()
    with pytest.raises(AssertionError, match=f'(?s)accept-refused.*{says}.*record="changed"'):
        with Tape(path, record="accept") as tape:
            run(tape, api, tools, "Another prompt.")
    assert path.read_text() == before


def test_a_schema_that_the_kept_call_breaks_is_refused(path):
    with recording(path, [{"tool_use": {"name": "get_order_status", "input": {"order_id": "7"}}}]) as server:
        Raw(server.url, MESSAGES, body_for(MESSAGES))
    before, schema = path.read_text(), {"type": "object", "required": ["number"]}
    with MockServer(path, record="accept") as server:
        Raw(server.url, MESSAGES, body_for(MESSAGES, tools=[{"name": "get_order_status", "input_schema": schema}]))
    assert "breaks its schema" in server.problems[0].message
    assert path.read_text() == before


def test_what_was_wrong_when_it_was_recorded_is_no_objection(path):
    with MockServer(LOOKUP) as provider, MockServer(path, record="all", upstream=provider.url) as server:
        run(server, MESSAGES, {"other": lambda: ""})
    with Tape(path, record="accept") as tape:
        assert run(tape, MESSAGES, {"other": lambda: ""}, "Another prompt.") == "It has shipped."
    assert "Another prompt." in path.read_text()


def test_a_changed_result_and_an_added_message_are_accepted_once(path):
    with recording(path, [*LOOKUP[:1], *LOOKUP]) as server:
        run(server, CHAT, {"get_order": lambda id: "shipped"})
    for mode in ("accept", "none"):
        with Tape(path, record=mode) as tape:
            run(tape, CHAT, {"get_order": lambda id: "on its way", "new": print}, SYSTEM)
    assert path.read_text().count("on its way") == 2


def test_a_cassette_in_format_1_stays_in_it(path):
    with recording(path, ["Hi"]) as server:
        Talk(MESSAGES, server.url).loop(system="One.")
    replies = path.read_text().partition("replies:")[2]
    path.write_text(before := f"looptape: 1\nreplies:{replies}")
    with Tape(path, record="accept") as tape:
        Talk(MESSAGES, tape.url).loop(system="Two.")
    assert path.read_text() == before.replace("One.", "Two.")


@both_forms
def test_a_long_prompt_and_a_list_of_tools_stand_once(path, stream):
    tools = {f"tool_number_{number}": print for number in range(8)}

    def talk(server):
        for question in ("One?", "Two?"):
            for api in (MESSAGES, RESPONSES, CHAT):
                assert run(server, api, tools, LONG, stream, question) == "Hi"

    with recording(path, [{"text": "Hi", "times": 6}]) as recorder:
        talk(recorder)
    text = path.read_text()
    assert (text.count("Rule 17"), text.count("name: tool_number_7")) == (1, 3)
    with Tape(path) as tape:
        talk(tape)
    assert [call.response for call in tape.calls] == [call.response for call in recorder.calls]


def test_a_redacted_value_stays_out_when_its_pattern_is_not_given(path):
    with recording(path, ["Hi"], redact=[r"ACME-\d+"]) as server:
        Talk(MESSAGES, server.url, question="Be kind to ACME-123.").loop()
    with Tape(path, record="accept") as tape:
        Talk(MESSAGES, tape.url, question="Be nice to ACME-123.").loop()
    assert "Be nice to [redacted]." in path.read_text()

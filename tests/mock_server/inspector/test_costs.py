"""What the page says that a loop's input has cost."""

import re

import pytest

from _looptape_server.inspector import sessions
from looptape import MockServer, Tape
from tests.support.talk import KEY, ask, go_on, user

LOOKUP = {"tool_use": {"name": "lookup", "input": {}}}


def show(page, server, folder):
    file = folder / "page.html"
    file.write_bytes(sessions.tests_page([sessions.server_session(server.core.state)]))
    page.goto(file.as_uri())


@pytest.mark.parametrize("small", [20, 39])
def test_one_small_count_changes_no_other_share(page, tmp_path, small):
    server = MockServer([LOOKUP | ({"usage": {"input_tokens": 50}} if at == small else {}) for at in range(40)])
    history = [user("Hi")]
    for turn in range(39):
        history = go_on(server, history, "word " * (20_000 if turn == 4 else 60))
    ask(server, history)
    show(page, server, tmp_path)
    call, percent = re.search(r"from call (\d+)\..* (\d+)%", page.locator(".verdict").text_content()).groups()
    assert "40 calls" in page.locator("#totals").text_content()
    assert call == "6" and 80 < int(percent) < 100


@pytest.mark.filterwarnings("ignore:cache-never-read")
def test_a_broken_prefix_is_explained_as_the_assertion_does(page, tmp_path):
    with Tape([LOOKUP] * 3) as tape:
        history = [user("Hi")]
        for minute in range(3):
            text = f"It is 12:0{minute}. <b> {KEY} " + "Be kind. " * 2000
            system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
            reply = ask(tape, history, system=system, model="claude-sonnet-4-6")
            result = {"type": "tool_result", "tool_use_id": reply["content"][0]["id"], "content": "found"}
            history = [*history, {"role": "assistant", "content": reply["content"]}, user([result])]
        with pytest.raises(AssertionError) as failure:
            tape.assert_cache_hit_rate(at_least=0.5)
        show(page, tape, tmp_path)
    shown = page.locator("#chart .cache").locator("p, pre").all_text_contents()
    assert [re.sub(r"^call \d: ", "", line.strip()) for line in str(failure.value).splitlines()[1:]] == shown
    assert page.locator("#chart").locator("del, ins").all_text_contents() == ["0", "1"]
    assert "$" in shown[3] and KEY[:12] not in page.content()

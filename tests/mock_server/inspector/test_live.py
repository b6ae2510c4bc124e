"""The live page in a browser."""

from urllib.request import Request, urlopen

import pytest

from _looptape_server.standalone import Standalone
from looptape.cli import demo_loops
from tests.support.talk import LOOKUP, MARKUP, ask, go_on, user


@pytest.fixture
def server():
    with Standalone([LOOKUP, "Done"]) as server:
        yield server


def test_it_follows_a_loop_and_links_tools_both_ways(page, expect, server):
    page.goto(server.inspector_url)
    expect(page.locator("#heading")).to_contain_text("No calls yet")
    expect(page.locator("#unused")).to_contain_text("2 replies not yet used")
    history = go_on(server, [user("Hi")], "row " * 500)
    expect(page.locator(".partner")).to_have_text("no result")
    page.get_by_role("button", name="JSON").click()
    ask(server, history)
    page.get_by_role("button", name="result in call 2").click()
    expect(page.locator(":focus")).to_contain_text("row row")
    page.get_by_role("button", name="asked in call 1").click()
    expect(page.locator(":focus")).to_contain_text('{"q": 1}')
    expect(page.locator(".raw")).to_contain_text('"max_tokens": 999')
    expect(page.locator(".verdict")).to_contain_text("lookup from call 2. ~530 tokens")
    expect(page.locator("#chart")).to_contain_text("estimated")
    expect(page.locator("#unused")).to_be_empty()


def test_markup_is_text(page, expect):
    with Standalone([{"text": MARKUP, **LOOKUP}]) as server:
        ask(server, go_on(server, [user(MARKUP)], MARKUP, id=MARKUP), model=MARKUP, system=MARKUP)
        page.goto(server.inspector_url)
        expect(page.locator("h2")).to_have_text(MARKUP)
        page.get_by_role("button", name="JSON").last.click()
        expect(page.locator(".raw")).to_contain_text("<b>bold</b>")
        assert page.locator("img, b").count() == 0 and page.evaluate("window.ran") is None


def test_a_problem_stands_at_its_place_and_keys_reach_it(page, expect, server):
    ask(server, go_on(server, [user("Hi")], id="toolu_wrong"))
    ask(server, [user("Another")])
    page.goto(server.inspector_url)
    expect(page.locator(".blamed + .problem").first).to_contain_text("Fix:")
    expect(page.locator(".blamed")).to_contain_text("toolu_wrong")
    page.keyboard.press("n")
    expect(page.locator(".problem:focus")).to_be_visible()
    page.keyboard.press("k")
    page.keyboard.press("r")
    expect(page.locator(".call:focus .raw")).to_contain_text('"content": "Hi"')
    page.keyboard.press("]")
    expect(page.locator("h2")).to_have_text("Another")
    page.keyboard.type("/toolu_wrong")
    expect(page.locator("#list .title")).to_have_text(["Hi"])


def test_it_opens_new_conversations_until_the_reader_takes_over(page, expect, server):
    ask(server, [user("First")])
    page.goto(server.inspector_url)
    expect(page.locator("h2")).to_have_text("First")
    ask(server, [user("Second")])
    expect(page.locator("h2")).to_have_text("Second")
    page.locator("h2").click()
    ask(server, [user("Third")])
    expect(page.locator("#list li")).to_have_count(3)
    expect(page.locator("h2")).to_have_text("Second")
    page.get_by_role("searchbox").fill("Fourth")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()


def test_the_keys_for_problems_cross_conversations(page, expect, server):
    stray = {"type": "tool_result", "content": "?"}
    ask(server, [user([{"type": "text", "text": "First"}, {**stray, "tool_use_id": "a"}])])
    ask(server, [user("Sound")])
    ask(server, [user([{"type": "text", "text": "Last"}, {**stray, "tool_use_id": "b"}])])
    page.goto(server.inspector_url)
    expect(page.locator("h2")).to_have_text("First")
    for key, title in zip("nnnp", ["First", "Last", "Last", "First"], strict=True):
        page.keyboard.press(key)
        expect(page.locator("h2")).to_have_text(title)
        expect(page.locator(".problem:focus")).to_be_visible()


def test_a_broken_edit_is_shown_until_it_is_mended(page, expect, tmp_path):
    (path := tmp_path / "tape.yaml").write_text("[Hi]")
    with Standalone(path) as server:
        page.goto(server.inspector_url)
        path.write_text("[txet: Hi]")
        expect(page.locator("#notices")).to_contain_text("txet")
        path.write_text("[Hello]")
        expect(page.locator("#notices")).to_be_empty()


def test_it_starts_over_after_a_reset_and_passes_its_token_on(page, expect, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    ask(server, [user("Before")])
    page.goto(f"{server.url}/_looptape/?token=placeholder")
    expect(page.locator("h2")).to_have_text("Before")
    page.get_by_role("link", name="Call 1").click()
    address = page.url
    page.reload()
    expect(page.locator(".call:focus")).to_contain_text("Before")
    urlopen(Request(f"{server.url}/_looptape/reset", method="POST")).close()
    ask(server, [user("After")])
    expect(page.locator("#list .title")).to_have_text(["After"])
    expect(page.locator(".call")).to_contain_text("After")
    page.goto(address)
    expect(page.locator("#stale")).to_contain_text("before a reset")
    assert all("token=placeholder" in url for url in asked)
    server.stop()
    expect(page.locator("#state")).to_have_text("disconnected")


def test_a_thousand_calls_and_what_the_log_drops(page, expect, server):
    for number in range(1000):
        ask(server, [user(f"Visitor {number}")])
    page.goto(server.inspector_url)
    expect(page.locator("#list li")).to_have_count(1000)
    server.core.state.log.cap = 1
    ask(server, [user("Last")])
    expect(page.locator("#notices")).to_contain_text("dropped its 1,000 oldest requests")
    expect(page.locator("#list .title")).to_have_text(["Last"])


def test_each_conversation_of_the_demo_has_its_own_cassette(page, expect):
    with Standalone(None) as server:
        demo_loops.play_on(server)
        page.goto(server.inspector_url)
        expect(page.locator("h2")).to_contain_text("broken on purpose")
        expect(page.locator("#unused h3")).to_have_text("1 reply not used")
        for name in ("rate_limit", "structured_output", "thinking", "tool_error", "parallel_weather", "order_status"):
            page.keyboard.press("[")
            expect(page.locator("#subject")).to_have_text(f"{name}.yaml")
            expect(page.locator("#unused")).to_be_empty()


def test_a_narrow_dark_screen(page, expect, server):
    ask(server, go_on(server, [user("long" * 200)], "x" * 900, id="y" * 150))
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(server.inspector_url)
    expect(page.locator(".call")).to_have_count(2)
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 26)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_chart_splits_each_call_and_marks_where_the_cache_broke(page, expect):
    with Standalone([LOOKUP], prices={"m": {"input": 3, "output": 15}}) as server:
        history = [user("Hi")]
        for hour in (9, 9, 9, 10, 10):
            text = f"It is {hour}. " + "Check the label first. " * 2000
            system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
            content = ask(server, history, system=system)["content"]
            result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "found " * 500}
            history += [{"role": "assistant", "content": content}, user([result])]
        page.goto(server.inspector_url)
        bars = page.locator("#chart figure").first.locator("g")
        expect(bars).to_have_count(5)
        layers = [
            bar.locator("rect:not(.slot)").evaluate_all("all => all.map(one => one.classList[0])") for bar in bars.all()
        ]
        read = ["read", "bar"]
        assert layers == [["written", "bar"], read, read, ["written", "bar", "broke"], read]
        expect(page.locator(".legend")).to_contain_text("The cache broke at call 4")
        expect(page.locator(".call > header").nth(3)).to_contain_text("cache broke")
        expect(page.locator(".usage").first).to_contain_text(f"~${server.calls[0].cost:.4f}")
        expect(page.locator("h2 + .facts")).to_contain_text(f"~${server.cost:.4f}")

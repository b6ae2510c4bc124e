"""Reading a pytest report in a browser. One run, in colour and under xdist, makes the report for all these tests."""

import json
import os
import re
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner

from looptape.cli import main
from tests import ROOT
from tests.support import loops
from tests.support.talk import KEY, data_in

AGENT = """
import json, os, urllib.request

def answer():
    body = json.dumps({"model": "gpt-4.1", "messages": [{"role": "user", "content": "Where is it? hush-42"}]}).encode()
    headers = {"content-type": "application/json", "authorization": "Bearer k"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]

if __name__ == "__main__":
    print(answer())
"""
CASES = ["rate-limit@first", "cut-answer@first", "overloaded@first", "parallel-calls@every"]
SUITE = f"""
import os, pytest, agent
from tests.support import loops

def test_assert(tape):
    assert {{"said": "Hello", "key": {KEY!r}}} == {{"said": "Bye"}}

def test_crash(tape): os._exit(1)

@pytest.fixture
def database(): raise RuntimeError("no database")

def test_fixture(database, tape): pass
def test_forty(tape): loops.forty_calls(tape)
def test_directions(tape): loops.mixed_directions(tape)
def test_attachments(tape): loops.attachments(tape)
def test_trimmed(tape): loops.trimmed(tape)
def test_without(): assert False

@pytest.mark.skip(reason="not today")
def test_skipped(tape): pass

@pytest.mark.drills(*{CASES}, deep=True)
@pytest.mark.cassette("plain.yaml")
def test_agent(tape): tape.observe(agent.answer())
"""
LEFT_EDGES = """(node, words) => words.map((word) => {
  const texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(word));
  const range = new Range(), at = texts.currentNode.data.indexOf(word);
  range.setStart(texts.currentNode, at);
  range.setEnd(texts.currentNode, at + word.length);
  return range.getBoundingClientRect().left;
})"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "cassettes").mkdir()
    (folder / "cassettes/plain.yaml").write_text("[The parcel has left the depot.]")
    (folder / "agent.py").write_text(AGENT)
    return folder


@pytest.fixture(scope="module")
def report(project):
    (project / "test_it.py").write_text(SUITE)
    for name in ("test_one.py", "test_two.py"):
        (project / name).write_text("def test_same(tape): pass")
    flags = ["-n1", "--color=yes", "--tape-report=r.html", "-p", "no:anyio", "-p", "no:hypothesispytest"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pytest", *flags]
    run = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False)
    assert "\x1b[39;49;00m" in run.stdout
    return project / "r.html"


@pytest.fixture
def go(page, report):
    def go(test, **more):
        page.goto(f"{report.as_uri()}#{urlencode({'test': f'test_it.py::test_{test}', **more})}")

    return go


def test_each_failure_is_listed_with_its_cause_on_top(page, expect, report, go):
    page.goto(report.as_uri())
    expect(page.locator("#notes")).to_have_text("1 test without a tape failed: test_it.py::test_without")
    expect(page.locator("#list li", has_text="test_same").locator(".origin")).to_have_text(
        ["test_one.py", "test_two.py"]
    )
    for cause in ("{'said': 'Hello'} != {'said': 'Bye'}", "crashed while running", "no database", "expected toolu_39"):
        page.keyboard.press("n")
        expect(page.locator(".cause:focus")).to_contain_text(cause)
        expect(page.locator(".cause")).to_be_in_viewport(ratio=1)
    page.locator(".cause").get_by_role("link", name="in call 40").click()
    expect(page.locator(".call:focus .problem")).to_be_in_viewport()
    go("skipped")
    expect(page.locator("#notices")).to_contain_text("not today")
    text = json.dumps(data_in(report))
    assert not [found for found in ("x1b", "u001b", KEY, sys.executable) if found in text]


def test_the_address_keeps_the_place(page, expect, report, go):
    page.goto(report.as_uri())
    page.get_by_role("button", name="test_attachments").click()
    page.get_by_role("button", name="google-gemini").click()
    page.reload()
    expect(page.locator("#heading")).to_contain_text("google-gemini")
    page.get_by_role("button", name="test_forty").click()
    page.get_by_role("link", name="Call 35", exact=True).click()
    page.reload()
    expect(page.locator(".call:focus h3")).to_have_text("Call 35")
    expect(page.locator(".call:focus")).to_be_in_viewport()
    page.go_back()
    page.go_back()
    expect(page.locator("#heading")).to_contain_text("google-gemini")
    page.go_forward()
    expect(page.locator(".cause")).to_be_in_viewport()
    go("forty", call=41)
    expect(page.locator("#stale")).to_contain_text("names call 41")
    expect(page.locator("h2")).to_have_text("Audit the orders")
    go("renamed<b>")
    expect(page.locator("#stale")).to_contain_text("test_renamed<b>, which this page does not hold")


def test_the_filter_marks_and_shows_calls(page, expect, go):
    go("forty")
    searches = {"toolu_twice": [3, 4, 30, 31], "http 429": [12], "Refused": [40], "copy it from": [40], "needle": [31]}
    for words, numbers in searches.items():
        page.get_by_role("searchbox").fill(words)
        expect(page.locator(".match h3")).to_have_text([f"Call {number}" for number in numbers])
        expect(page.locator(".call:visible")).to_have_count(len(numbers))
        expect(page.locator(".match").first).to_be_in_viewport()
    page.reload()
    expect(page.locator(".call:visible")).to_contain_text("large needle")
    page.get_by_role("button", name="asked in call 30").click()
    expect(page.locator(":focus")).to_be_in_viewport()
    for words, title in {"not today": "test_skipped", "application/pdf": "test_attachments"}.items():
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("#list .test .title")).to_have_text([title])
        expect(page.locator("#notices")).to_contain_text(title)
    page.get_by_role("searchbox").fill("429")
    page.keyboard.press("Enter")
    expect(page.locator(".match:focus header")).to_contain_text("429")
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).not_to_be_focused()
    expect(page.locator(".match")).to_have_count(0)


def test_the_chart_and_the_json_by_keyboard(page, expect, go):
    go("forty")
    page.keyboard.press("r")
    expect(page.locator(".call:focus h3")).to_have_text("Call 1")
    expect(page.locator(".raw")).to_be_in_viewport(ratio=0.99)
    page.locator("#heading a").last.focus()
    for key in ("Tab", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".call:focus h3")).to_have_text("Call 39")
    page.locator(".verdict button").click()
    expect(page.locator(".part:focus")).to_contain_text(re.compile("toolu_twice.*asked in call 30large"))
    expect(page.locator(".part:focus")).to_be_in_viewport()


def test_right_to_left_text_runs_from_the_right(page, go):
    go("directions")
    hebrew, arabic = loops.HEBREW.split(), ["iPhone", "يعمل", "v2", "اليوم"]
    for place, words in {"h2": hebrew, ".call > .part": hebrew, ".answer pre": hebrew, ".answer .text": arabic}.items():
        edges = page.locator(place).evaluate(LEFT_EDGES, words)
        assert edges == sorted(edges, reverse=True), place
    assert page.locator(".answer .text").text_content() == loops.ARABIC


def test_attachments_tools_and_errors_on_every_api(page, expect, go):
    for first in (1, 3, 5, 7, 9):
        go("attachments", call=first)
        expect(page.locator(".call h3")).to_have_text([f"Call {first}", f"Call {first + 1}"])
        asked, answered = page.locator(".call").all()
        image = "image/png640 \N{MULTIPLICATION SIGN} 480300 kB"
        expect(asked.locator(".block")).to_contain_text([image, "application/pdf2 kB", "Bring the receipt."])
        expect(page.locator(".partner")).to_have_text([f"↓ result in call {first + 1}", f"↑ asked in call {first}"])
        expect(answered.locator(".answer")).to_contain_text("Slow down.")
        if first != 3:  # Chat Completions has no thinking, and only text in a result.
            expect(asked.locator(".thinking")).to_have_count(1)
            expect(answered.locator(".block")).to_contain_text(image)
        assert page.locator(".history").count() == 0
        page.keyboard.press("r")
        assert page.locator(".raw pre").first.evaluate("node => node.scrollHeight") < 3000
    page.get_by_role("button", name="long strings whole").click()
    assert loops.PNG in page.locator(".raw pre").first.text_content()


def test_a_changed_history_is_marked(page, expect, go):
    go("trimmed")
    changes = [
        r"1 earlier part removed, 1 part put in.*\(cleared\)",
        r"5 earlier parts removed, 1 part put in.*A summary",
    ]
    expect(page.locator(".history")).to_have_text([re.compile(change) for change in changes])


def test_findings_are_grouped_as_in_the_terminal(page, expect, project, report, monkeypatch):
    monkeypatch.chdir(project)
    flags = ["--deep", "--cold", "--report=d.html", r"--redact=hush-\d+", *(f"--only={case}" for case in CASES)]
    said = CliRunner().invoke(main, ["drill", "cassettes/plain.yaml", *flags, "--", sys.executable, "agent.py"]).stdout
    headings = [f"{number}. {case}" for number, case in enumerate(re.findall(r"\((\S+@\w+)", said), 1)]
    assert headings == ["1. rate-limit@first", "2. cut-answer@first"]
    assert "hush-42" not in (project / "d.html").read_text()
    for file in (report, project / "d.html"):
        page.goto(file.as_uri())
        expect(page.locator("#list li:has(.reason) .title")).to_have_text(headings)
        page.get_by_role("button", name="Causes").click()
        expect(page.locator(".cause .facts > code")).to_have_text([heading[3:] for heading in headings])
        page.get_by_role("button", name=headings[0]).click()
        expect(page.locator(".moment")).to_have_count(1)
        expect(page.locator(".timeline .asked")).to_contain_text(re.compile("429.*rate-limit"))
        expect(page.locator(".rerun")).to_contain_text("rate-limit@first")
        expect(page.locator(".cause")).to_contain_text(re.compile("Cause 1.*one 429.*Fix: ", re.DOTALL))
        expect(page.locator(".call header")).to_contain_text("429")
        expect(page.locator(".problem")).to_have_count(1)
        page.locator(".cause").get_by_role("link", name="overloaded@first").click()
        expect(page.locator(".call header")).to_contain_text("503")
        page.get_by_role("button", name="1 case with no finding").click()
        expect(page.locator(".member")).to_contain_text(["parallel-calls@everyskipped"])


def test_the_drill_page_of_an_agent_that_fails_the_plain_cassette(project, monkeypatch):
    monkeypatch.chdir(project)

    def drill(*flags):
        return CliRunner().invoke(main, ["drill", "cassettes/plain.yaml", *flags, "--", sys.executable, "-c", "1/0"])

    assert "would overwrite the cassette" in drill("--deep", "--report=cassettes/plain.yaml").stderr
    assert drill("--deep", "--report=f.html").exit_code == 1
    [plain] = data_in(project / "f.html")["sessions"]
    assert plain["outcome"] == "failed" and "ZeroDivisionError" in plain["causes"][0]["text"]

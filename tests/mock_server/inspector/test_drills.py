"""A drill's report: its causes, and the timeline of each case."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from _looptape_server.redaction.scrubber import Scrubber
from looptape.cli import main
from looptape.drills.output.timeline import Timeline
from looptape.drills.trace import Happening, ToolRun, Trace, Turn
from tests import ROOT
from tests.support.drilling import PLAIN
from tests.support.talk import KEY, data_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

SAID = "Weigh <img src=x> hush-42."
CASES = ["rate-limit@first", "kill-in-tool@later", "restart@first", "two-users@first"]


@pytest.fixture(scope="module")
def drilled(tmp_path_factory):
    """Return the page and the JSON of a run with two causes, of which the first that it finds is in the baseline."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("drilled"))
        shutil.copy(ROOT / "tests/support/chat_agent.py", "agent.py")
        Path("plain.yaml").write_text(json.dumps(PLAIN))
        Path("known.yaml").write_text("[{check: not-retried, subject: failed request}]")
        flags = ["--json", "--report=d.html", "--baseline=known.yaml", f"--say={SAID}", r"--redact=hush-\d+"]
        command = [sys.executable, "agent.py", "turn", "{session}", "{text}"]
        words = ["drill", "plain.yaml", *flags, *(f"--only={case}" for case in CASES), "--", *command]
        holes = {"HOLES": "no retry,stores the call first"}
        result = CliRunner().invoke(main, words, env=holes, catch_exceptions=False)
        return Path("d.html").resolve(), json.loads(result.stdout)


def test_the_page_opens_with_the_causes_of_the_json(page, expect, drilled):
    file, cases = drilled
    causes = {cause["number"]: cause for case in cases.values() for cause in case.get("causes", ())}
    listed = [(cause["case"], cause["known"]) for _, cause in sorted(causes.items())]
    assert listed == [("kill-in-tool@later", False), ("rate-limit@first", True)]
    page.goto(file.as_uri())
    expect(page.locator(".cause .facts > code")).to_have_text([case for case, _ in listed])
    expect(page.locator(".cause .badge")).to_have_text(["new", "in the baseline"])
    expect(page.locator(".rerun")).to_have_text([causes[1]["rerun"], causes[2]["rerun"]])
    assert "hush-42" not in file.read_text()


def test_the_moment_after_a_restart_is_reached_by_keyboard(page, expect, drilled):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(drilled[0].as_uri())
    for key in "]nn":
        page.keyboard.press(key)
    expect(page.locator(".moment:focus")).to_contain_text(re.compile("Call 4.*400.*Cause 1"))
    expect(page.locator(".turn").first).to_contain_text("Weigh <img src=x> [redacted].")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    [case] = [one for one in data_in(drilled[0])["sessions"] if one["name"] == "kill-in-tool@later"]
    kinds = [event["kind"] for event in case["drill"]["timeline"]]
    assert kinds[5:14] == ["restart", "turn", "call", "tool", "kill", "end", "restart", "turn", "call"]


def test_two_users_stand_side_by_side(page, drilled):
    page.goto(f"{drilled[0].as_uri()}#test=two-users@first")
    for kind in (".turn", ".asked", ".ran"):
        one, other = (page.locator(kind, has_text=f"User {user}").all() for user in (1, 2))
        assert len(one) == len(other) > 0
        left, right = one[0].bounding_box(), other[0].bounding_box()
        assert left["x"] + left["width"] <= right["x"]


def test_a_huge_text_keeps_its_ends_and_no_part_of_a_secret():
    huge = "start " + f"{KEY} " * 5000 + "end"
    turn = Turn(number=0, text=huge, stdout=huge)
    tool = ToolRun(name="log", arguments=json.dumps({"line": huge}), after_call=0)
    trace = Trace(plan=(), happenings=[Happening(0, turn, what) for what in ("began", tool, "ended")])
    began, ran, ended = Timeline(trace, Scrubber()).events
    for text in (began["text"], ran["text"], ended["stdout"]):
        assert len(text) < 3000 and "start" in text and "end" in text
        assert KEY[:8] not in text and KEY[-8:] not in text

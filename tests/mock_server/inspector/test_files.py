"""`show --html` and `--tape-report`, and their files in a browser."""

import json

import pytest
from click.testing import CliRunner

from looptape import MockServer
from looptape.cli import main
from tests import ROOT
from tests.support import project as plugin_project
from tests.support.talk import KEY, MARKUP, data_in

SUITE = f"""
    def test_a_passes(tape):
        tape.reply("Hello")
        ask({MARKUP!r})

    @pytest.mark.cassette("old.yaml")
    def test_b_changed(tape):
        ask("Bye")

    def test_c_asserts(tape):
        tape.reply("Hello").reply("Spare")
        assert ask() == {KEY!r}

    @pytest.mark.xfail
    def test_d_expected(tape):
        ask()

    def test_e_has_no_tape():
        pass
"""


def show(cassette, file):
    return CliRunner().invoke(main, ["show", str(cassette), "--html", str(file)])


def report(pytester):
    plugin_project.put(pytester, plugin_project.recording(pytester.path / "made.yaml"), "old.yaml")
    said = plugin_project.run(pytester, SUITE, "--tape-report=out/r.html", passed=2, failed=2, xfailed=1)
    assert "looptape report: out/r.html" in said
    return pytester.path / "out/r.html"


def sessions(file):
    return data_in(file)["sessions"]


def test_a_recording_full_of_markup(page, expect, tmp_path):
    cassette, file = tmp_path / "tape.yaml", tmp_path / "tape.html"
    with MockServer([MARKUP]) as upstream, MockServer(cassette, record="all", upstream=upstream.url) as server:
        plugin_project.ask(server, MARKUP)
    assert show(cassette, file).exit_code == 0
    page.goto(file.as_uri())
    expect(page.locator(".call .text")).to_have_text([MARKUP, MARKUP])
    page.get_by_role("button", name="JSON").click()
    assert json.loads(page.locator(".raw pre").first.inner_text())["messages"][0]["content"] == MARKUP
    assert page.locator("img, b").count() == 0 and page.evaluate("window.ran") is None
    assert str(tmp_path) not in file.read_text()


def test_a_script(page, expect, tmp_path):
    cassette, file = tmp_path / "script.yaml", tmp_path / "script.html"
    cassette.write_text(
        "replies: [{error: {status: 429}}, {tool_use: {name: f, input: {n: 9007199254740993}}, times: 2}]"
    )
    assert show(cassette, file).exit_code == 0
    page.goto(file.as_uri())
    expect(page.locator(".call h3")).to_have_text(["Reply 1", "Reply 2"])
    page.get_by_role("button", name="JSON").last.click()
    expect(page.locator(".raw")).to_contain_text("9007199254740993")


@pytest.mark.parametrize("cassette", sorted((ROOT / "cassettes").glob("*.yaml")), ids=lambda p: p.name)
def test_every_shipped_cassette(cassette, tmp_path):
    assert show(cassette, tmp_path / "page.html").exit_code == 0
    assert sessions(tmp_path / "page.html")[0]["calls"]


def test_show_refuses_a_bad_target(tmp_path):
    cassette = tmp_path / "script.yaml"
    cassette.write_text("replies: [Hi]")
    assert show(cassette, cassette).exit_code == show(cassette, tmp_path).exit_code == 2
    assert cassette.read_text() == "replies: [Hi]"


def test_a_report_has_failed_tests_first_and_no_secret(pytester):
    file = report(pytester)
    found = [(one["name"].split("_")[2], one["outcome"]) for one in sessions(file)]
    assert found == [("b", "failed"), ("c", "failed"), ("a", "passed"), ("d", "xfailed")]
    assert KEY not in file.read_text()


def test_a_report_names_a_cassette_from_the_working_folder(pytester):
    plugin_project.put(pytester, plugin_project.recording(pytester.path / "old.yaml"), "a.yaml")
    suite = "@pytest.mark.cassette('a.yaml')\ndef test_a(): ask('Other')"
    plugin_project.run(pytester, suite, "--tape-report=r.html", failed=1)
    [session] = sessions(pytester.path / "r.html")
    assert "the nearest, cassettes/a.yaml:" in session["calls"][0]["problems"][0]["message"]


def test_unused_replies_are_an_error_only_where_they_fail_the_test(pytester):
    suite = """
        def test_a_unused(tape):
            tape.reply("Spare")

        def test_b_crashes(tape):
            tape.reply("Spare")
            raise KeyError
    """
    plugin_project.run(pytester, suite, "--tape-report=r.html", failed=2)
    unused, crashed = sessions(pytester.path / "r.html")
    assert [problem["rule"] for problem in unused["overview"]["problems"]] == ["unused-replies"]
    assert unused["allowed"] == crashed["overview"]["problems"] == []
    assert crashed["overview"]["unusedCount"] == 1


def test_a_report_in_a_browser(page, expect, pytester):
    page.goto(report(pytester).as_uri())
    expect(page.locator("#totals")).to_contain_text("2 failed")
    expect(page.locator(".call del").last).to_have_text("Hi")
    expect(page.locator(".call ins").last).to_have_text("Bye")
    page.keyboard.press("]")
    expect(page.locator("#notices")).to_contain_text("AssertionError")
    expect(page.locator("#unused")).to_contain_text("Spare")
    page.get_by_role("button", name="test_a_passes").click()
    expect(page.locator("h2")).to_have_text(MARKUP)
    page.get_by_label("Problems").check()
    expect(page.locator("#list")).not_to_contain_text("test_a_passes")


def test_a_report_that_cannot_be_written(pytester):
    pytester.makepyfile(test_it="def test_it(): pass")
    assert pytester.runpytest("--tape-report", "test_it.py").ret == pytest.ExitCode.USAGE_ERROR
    result = pytester.runpytest("--tape-report=test_it.py/r.html")
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "cannot write the report" in result.stdout.str()

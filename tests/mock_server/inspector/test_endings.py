"""`--tape-report` when a test or a run ends in an unusual way."""

import pytest

from tests.support.project import run
from tests.support.talk import data_in


def report(pytester, suite, *arguments):
    run(pytester, suite, "--tape-report=r.html", *arguments)
    data = data_in(pytester.path / "r.html")
    return {one["name"].rpartition("::test_")[2]: one for one in data["sessions"]}, data["notes"]


def test_every_ending_of_a_test_has_its_reason(pytester):
    pytester.makeini("[pytest]\nlooptape_redact = hush-\\d+")
    pytester.makepyfile(test_gone="import not_installed", test_left="import pytest\npytest.importorskip('absent')")
    suite = """
        @pytest.fixture
        def leaky():
            yield
            raise OSError("still open")

        @pytest.mark.skipif(True, reason="no GPU")
        def test_marked(tape): pass

        def test_skips(tape): pytest.skip("no data")

        @pytest.mark.xfail(run=False, reason="hangs")
        def test_not_run(tape): pass

        @pytest.mark.xfail(reason="flaky")
        def test_lucky(tape): pass

        @pytest.mark.xfail(reason="mended", strict=True)
        def test_strict(tape): pass

        def test_teardown(leaky, tape): pass

        def test_no_fixture(missing, tape): pass

        @pytest.fixture(scope="module")
        def login(): raise OSError("hush-" + "1 quiet-" + "2")

        @pytest.mark.cassette("any.yaml", redact=[r"quiet-\\d"])
        def test_secret(login): pass
    """
    tests, notes = report(pytester, suite, "--continue-on-collection-errors")
    found = {name: (one["outcome"], one.get("reason") or one["causes"][0]["text"]) for name, one in tests.items()}
    assert found.pop("no_fixture") == ("failed", "fixture 'missing' not found")
    assert found == {
        "marked": ("skipped", "no GPU"),
        "skips": ("skipped", "no data"),
        "not_run": ("xfailed", "[NOTRUN] hangs"),
        "lucky": ("xpassed", "flaky"),
        "strict": ("failed", "[XPASS(strict)] mended"),
        "teardown": ("failed", "OSError: still open"),
        "secret": ("failed", "OSError: [redacted] [redacted]"),
        "test_gone.py": ("failed", "ModuleNotFoundError: No module named 'not_installed'"),
    }
    assert notes[0].startswith("Skipped in collection: test_left.py (could not import 'absent'")


def test_a_failure_is_looptapes_own_whatever_its_text_says(pytester):
    suite = """
        def test_own(tape): tape.reply("Hello")

        def test_mimics(tape):
            tape.reply("Hello")
            pytest.fail("looptape: a reply was not used (unused-replies)", pytrace=False)
    """
    tests, _ = report(pytester, suite)
    found = {name: (one["causes"][0]["own"], len(one["overview"]["problems"])) for name, one in tests.items()}
    assert found == {"own": (True, 1), "mimics": (False, 0)}


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_subtest_fails_its_test_but_does_not_skip_it(pytester):
    suite = """
        def test_fails(tape, subtests):
            with subtests.test("first"):
                assert 1 == 2

        def test_passes(tape, subtests):
            with subtests.test("first"):
                pytest.skip("not this one")
    """
    tests, _ = report(pytester, suite)
    assert (tests["fails"]["causes"][0]["text"], tests["passes"]["outcome"]) == ("assert 1 == 2", "passed")


def test_a_run_that_is_stopped_says_so_and_one_that_runs_nothing_keeps_the_report(pytester):
    suite = """
        def test_stops(tape):
            tape.reply("Hello")
            ask()
            pytest.exit("enough")

        def test_later(tape): pass
    """
    tests, notes = report(pytester, suite)
    assert [(name, one["outcome"], len(one["calls"])) for name, one in tests.items()] == [("stops", "interrupted", 1)]
    assert notes == ["The run stopped early: 1 test of 2 did not run."]
    for argument in ("--collect-only", "--setup-plan", "--fixtures-per-test", "test_mistyped.py"):
        assert report(pytester, suite, argument) == (tests, notes)


def test_the_last_report_is_gone_before_a_test_can_kill_pytest(pytester):
    (pytester.path / "r.html").write_text("All passed.")
    suite = """
        import pathlib

        def test_it(tape):
            assert "This run has not finished" in pathlib.Path("r.html").read_text()
    """
    tests, notes = report(pytester, suite)
    assert (tests["it"]["outcome"], notes) == ("passed", [])

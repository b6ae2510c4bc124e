"""A recording in a fixture that is wider than a test is never saved shorter than it was."""

import pytest

from looptape import MockServer
from tests.support.project import ask, run

SUITE = """
    from looptape import Tape

    @pytest.fixture(scope="module")
    def shared():
        with MockServer(["New"]) as upstream, Tape("shared.yaml", record="changed", upstream=upstream.url) as tape:
            yield tape

    def test_a(shared):
        assert ask(FIRST) in ("Old a", "New")

    def test_b(shared):
        {second}

    def test_c(shared):
        {third}
"""


@pytest.fixture
def cassette(pytester):
    file = pytester.path / "shared.yaml"
    with MockServer(["Old a", "Old b", "Old c"]) as upstream:
        with MockServer(file, record="all", upstream=upstream.url) as server:
            for text in "abc":
                ask(server, text)
    return file


def suite(first="a", second="ask('b')", third="ask('c')"):
    return SUITE.format(second=second, third=third).replace("FIRST", repr(first))


@pytest.mark.parametrize(
    ("second", "flags"),
    [("assert False", ["-x"]), ("pytest.exit('Enough')", []), ("pytest.skip()", []), ("ask('b')", ["-k", "test_a"])],
    ids=["failure", "interrupt", "skip", "selection"],
)
def test_a_run_that_leaves_calls_out_keeps_the_cassette(pytester, cassette, second, flags):
    before = cassette.read_text()
    assert "1 passed" in run(pytester, suite(second=second, third="pytest.skip()"), *flags)
    assert cassette.read_text() == before


def test_a_selected_test_replaces_only_its_own_call(pytester, cassette):
    run(pytester, suite(first="changed"), "-k", "test_a", passed=1)
    assert [text in cassette.read_text() for text in ("Old a", "New", "Old b", "Old c")] == [False, True, True, True]


def test_a_whole_run_drops_a_call_that_is_no_longer_made(pytester, cassette):
    run(pytester, suite(third="pass"), passed=3)
    assert "Old b" in cassette.read_text() and "Old c" not in cassette.read_text()


def test_a_selected_test_does_not_record_a_longer_cassette_anew(pytester, cassette):
    before = cassette.read_text()
    run(pytester, suite().replace('"changed"', '"all"'), "-k", "test_a", passed=1)
    assert cassette.read_text() == before

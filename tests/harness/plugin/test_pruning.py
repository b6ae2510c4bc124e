"""Unused recordings and `--tape-prune`."""

import pytest

from tests.harness.plugin.project import put, recording, run

PASSING = "@pytest.mark.cassette\ndef test_a(tape): tape.allow('unused-replies')\ndef test_b(): pass\n"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("old") / "old.yaml")


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_only_what_no_test_owns_is_deleted(pytester, old, workers):
    pytester.makeconftest("from looptape import MockServer\nMockServer('cassettes/early' + '.yaml')")
    pytester.makepyfile(
        test_absent="import pytest\npytest.importorskip('not_installed')\nNAME = 'absent'",
        test_skips="""
            import pytest
            pytestmark = pytest.mark.skip
            @pytest.mark.cassette
            @pytest.mark.parametrize("n", [1])
            def test_own(n): pass
            def test_loads(tape): tape.load("later" + ".yaml")
        """,
    )
    source = """
        def test_load(tape): tape.load("loaded" + ".yaml").allow("unused-replies")
        def test_server(): MockServer("cassettes/served" + ".yaml")
    """
    owned = "early loaded served absent later test_absent/test_x-1 test_skips/test_own-1 test_skips/test_own-2".split()
    kept = put(pytester, old, *(f"{name}.yaml" for name in owned))
    kept += put(pytester, "looptape: 1\nreplies: [Mine]", "mine.yaml") + put(pytester, old + "a: [", "broken.yaml")
    gone = put(pytester, old, "test_gone/test_x.yaml", "stale.yaml")
    gone += put(pytester, "data", "stale.files/" + "0" * 32)
    if not workers:
        assert run(pytester, source, passed=2, skipped=3).count("\nunused cassettes") == 2
        assert all(file.exists() for file in gone)
    assert run(pytester, source, "--tape-prune", *workers, passed=2, skipped=3).count("\ndeleted cassettes") == 2
    assert {file for file in (pytester.path / "cassettes").rglob("*") if file.is_file()} == set(kept)


@pytest.mark.parametrize(
    ("args", "more", "reason"),
    [
        ("-k test_a", "", "-k was given"),
        ("-m cassette", "", "-m was given"),
        ("--lf", "", "--lf was given"),
        ("--deselect=test_it.py::test_b", "", "--deselect was given"),
        ("--ignore=test_other.py", "", "--ignore was given"),
        ("--collect-only", "", "--collect-only was given"),
        ("test_it.py::test_a", "", "selected by name"),
        ("test_it.py", "", "leave out test_other.py"),
        ("--continue-on-collection-errors", "1 / 0", "error in collection"),
        ("-x", "def test_c(): 1 / 0", "stopped early"),
        ("", "def test_c(): pytest.exit('enough', 0)", "did not run"),
        ("", "def test_c(): 1 / 0", "did not pass"),
    ],
)
def test_a_partial_or_failed_run_deletes_nothing(pytester, old, args, more, reason):
    pytester.makepyfile(test_other="def test_other(): pass")
    [file] = put(pytester, old, "stale.yaml")
    output = run(pytester, PASSING + more, "--tape-prune", *args.split())
    assert "deleted nothing" in output and reason in output and file.exists()


def test_a_path_that_holds_the_whole_suite_is_complete(pytester, old):
    [file] = put(pytester, old, "stale.yaml")
    assert "unused recordings" not in run(pytester, PASSING, "-k", "test_a", passed=1)
    run(pytester, PASSING, "--tape-prune", "test_it.py", passed=2)
    assert not file.exists()


def test_an_unused_plugin_is_silent(pytester, old):
    put(pytester, old, "stale.yaml")
    pytester.makeconftest("import sys\ndef pytest_unconfigure(): assert 'mock_server' not in sys.modules")
    pytester.makepyfile("def test_a(): pass")
    result = pytester.runpytest_subprocess("-q")
    assert result.ret == 0 and "looptape" not in result.stdout.str()

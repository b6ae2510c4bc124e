"""Unused recordings and `--tape-prune`."""

import re

import pytest

from looptape.plugin.pruning.removal import move
from tests.support.project import put, recording, run

STALE = "test_it/test_stale.yaml"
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
    kept += put(pytester, "looptape: 1\nreplies: [Mine]", "test_it/test_mine.yaml")
    kept += put(pytester, old + "a: [", "test_it/test_broken.yaml")
    gone = put(pytester, old, "test_gone/test_x.yaml", STALE)
    gone += put(pytester, "data", "test_it/test_stale.files/" + "0" * 32)
    if not workers:
        assert run(pytester, source, passed=2, skipped=3).count("\nunused cassettes") == 2
        assert all(file.exists() for file in gone)
    assert run(pytester, source, "--tape-prune", *workers, passed=2, skipped=3).count("\npruned cassettes") == 2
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
    [file] = put(pytester, old, STALE)
    output = run(pytester, PASSING + more, "--tape-prune", *args.split())
    assert "deleted nothing" in output and reason in output and file.exists()


def test_a_path_that_holds_the_whole_suite_is_complete(pytester, old):
    [file] = put(pytester, old, STALE)
    assert "unused recordings" not in run(pytester, PASSING, "-k", "test_a", passed=1)
    run(pytester, PASSING, "--tape-prune", "test_it.py", passed=2)
    assert not file.exists()


def test_an_unused_plugin_is_silent(pytester, old):
    put(pytester, old, STALE)
    pytester.makeconftest("import sys\ndef pytest_unconfigure(): assert '_looptape_server' not in sys.modules")
    pytester.makepyfile("def test_a(): pass")
    result = pytester.runpytest_subprocess("-q")
    assert result.ret == 0 and "looptape" not in result.stdout.str()


FILE = "test_other/test_x.yaml"
COMPUTED = f"'cassettes/' + {FILE[::-1]!r}[::-1]"
SKIP_MODULE = "pytest.importorskip('not_installed')"


@pytest.mark.parametrize(
    ("name", "other"),
    [
        pytest.param(FILE, "@pytest.mark.skip\n@pytest.mark.cassette\ndef test_x(): pass", id="skipped"),
        pytest.param(FILE, f"{SKIP_MODULE}\nfrom elsewhere import *", id="skipped module"),
        pytest.param(FILE, "def test_y(): pass\nif os.getenv('NOT_SET'):\n def test_x(): pass", id="under an if"),
        pytest.param(FILE, f"def test_y(): MockServer({COMPUTED})", id="loaded"),
        pytest.param(
            "test_gone/test_x.yaml",
            f"{SKIP_MODULE}\n@pytest.mark.cassette('test_gone/test_x.yaml')\ndef test_y(): pass",
            id="taken over",
        ),
        pytest.param("refund.yaml", "def test_y(): pass", id="chosen name"),
        pytest.param("test_other/refund.yaml", "def test_y(): pass", id="chosen name in a module's folder"),
        pytest.param("shared/test_x.yaml", "def test_y(): pass", id="chosen folder"),
    ],
)
def test_a_recording_that_a_test_may_need_stays(pytester, old, name, other):
    pytester.makepyfile(test_other=f"import os, pytest\nfrom looptape import MockServer\n{other}")
    kept, stale = put(pytester, old, name, STALE)
    assert re.findall(r"^unused cassettes/(.*)", run(pytester, PASSING), re.M) == [STALE]
    run(pytester, PASSING, "--tape-prune")
    assert (kept.exists(), stale.exists()) == (True, False)


def test_a_module_that_pytest_does_not_look_for_keeps_its_recordings(pytester, old):
    pytester.makeini("[pytest]\nnorecursedirs = slow")
    pytester.makepyfile(**{"tests/slow/test_other": "def test_x(): pass"})
    kept, stale = put(pytester, old, f"slow/{FILE}", "slow/test_gone/test_x.yaml")
    run(pytester, PASSING, "--tape-prune", passed=2)
    assert (kept.exists(), stale.exists()) == (True, False)


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_every_case_of_a_test_that_exists_stays(pytester, old, workers):
    source = """
        @pytest.mark.cassette
        @pytest.mark.parametrize("model", os.getenv("MODELS", "small").split())
        def test_model(model): pass
    """
    kept = put(pytester, old, "test_it/test_model-large.yaml", "test_it/test_linked.yaml")
    (pytester.path / "cassettes/link.yaml").symlink_to("test_it/test_linked.yaml")
    gone = put(pytester, old, "test_it/TestGone.test_model.yaml", "test_it/test_gone-large.yaml")
    run(pytester, source, "--tape-prune", *workers, passed=1)
    assert all(file.exists() for file in kept) and not any(file.exists() for file in gone)
    [moved] = pytester.path.glob(".looptape-pruned/*/test_it/test_gone-large.yaml")
    assert moved.read_text() == old


def test_a_side_file_that_a_sibling_refers_to_stays(pytester):
    own, shared = put(pytester, "data", "s.files/" + "a" * 32, "s.files/" + "b" * 32)
    [cassette] = put(pytester, f"<looptape-file {own.name}> <looptape-file {shared.name}>", "s.yaml")
    put(pytester, f"<looptape-file {shared.name}>", "s.yml")
    move(cassette, pytester.path / "away/s.yaml")
    assert list(own.parent.iterdir()) == [shared]
    assert {file.name for file in (pytester.path / "away/s.files").iterdir()} == {own.name, shared.name}

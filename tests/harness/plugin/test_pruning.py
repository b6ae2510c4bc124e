"""Unused recordings and `--tape-prune`."""

import pytest

from looptape.plugin.pruning.removal import move
from tests.support.project import put, recording, run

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
    pytester.makeconftest("import sys\ndef pytest_unconfigure(): assert '_looptape_server' not in sys.modules")
    pytester.makepyfile("def test_a(): pass")
    result = pytester.runpytest_subprocess("-q")
    assert result.ret == 0 and "looptape" not in result.stdout.str()


COMPUTED = "'cassettes/' + 'dnufer'[::-1] + '.yaml'"
LOAD = f"MockServer({COMPUTED})"
UNFINISHED = "not every test in test_other.py ran to its end"


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (f"@pytest.mark.skip\ndef test_x(): {LOAD}", UNFINISHED),
        (f"@pytest.mark.xfail\ndef test_x(): 1 / 0; {LOAD}", UNFINISHED),
        (f"@pytest.fixture\ndef f(): pytest.skip(); {LOAD}\ndef test_x(f): pass", UNFINISHED),
        (f"pytest.importorskip('not_installed')\ndef test_x(): {LOAD}", UNFINISHED),
        (f"@pytest.mark.parametrize('on', [0])\ndef test_x(on): on and {LOAD}", "other parameters"),
        (f"def test_x(): os.getenv('NOT_SET') and {LOAD}", "depends on its environment"),
        (f"def test_x():\n if not os.fork(): open({COMPUTED}); os._exit(0)\n os.wait()", "a test forked"),
        (f"import subprocess\ndef test_x(): subprocess.run(['cat', {COMPUTED}])", "another process"),
    ],
    ids=["skip", "xfail", "fixture", "module", "parameters", "environment", "fork", "subprocess"],
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_name_that_another_run_may_compute_is_kept(pytester, old, other, reason):
    pytester.makepyfile(test_other=f"import os, pytest\nfrom looptape import MockServer\n{other}")
    [file] = put(pytester, old, "refund.yaml")
    assert "unused recordings" not in run(pytester, PASSING)
    output = run(pytester, PASSING, "--tape-prune")
    assert "kept cassettes/refund.yaml: test_other.py:" in output and reason in output and file.exists()


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_a_doubt_covers_only_the_names_that_fit(pytester, old, workers):
    source = """
        @pytest.mark.skip
        def test_slow(tape, n): tape.load(f"slow_{n}.yaml")
        @pytest.mark.cassette
        @pytest.mark.parametrize("model", os.getenv("MODELS", "small").split())
        def test_model(model): pass
    """
    kept = put(pytester, old, "slow_1.yaml", "test_it/test_model-large.yaml", "linked.yaml")
    (pytester.path / "cassettes/link.yaml").symlink_to("linked.yaml")
    gone = put(pytester, old, "quick_1.yaml", "test_it/test_gone-large.yaml")
    output = run(pytester, source, "--tape-prune", *workers, passed=1, skipped=1)
    assert all(file.exists() for file in kept) and not any(file.exists() for file in gone)
    destination = pytester.path / output.partition("is now in ")[2].splitlines()[0]
    assert (destination / "test_it/test_gone-large.yaml").read_text() == old


@pytest.mark.parametrize(("reader", "listed"), [("MockServer", True), ("open", False)])
def test_a_computed_name_that_was_read_is_not_unused(pytester, old, reader, listed):
    used, stale = put(pytester, old, "refund.yaml", "stale.yaml")
    source = PASSING + f"def test_c():\n with {reader}({COMPUTED}): pass"
    output = run(pytester, source, passed=3)
    assert "refund.yaml" not in output and ("unused cassettes/stale.yaml" in output) == listed
    run(pytester, source, "--tape-prune", passed=3)
    assert used.exists() and not stale.exists()


def test_a_side_file_that_a_sibling_refers_to_stays(pytester):
    own, shared = put(pytester, "data", "s.files/" + "a" * 32, "s.files/" + "b" * 32)
    [cassette] = put(pytester, f"<looptape-file {own.name}> <looptape-file {shared.name}>", "s.yaml")
    put(pytester, f"<looptape-file {shared.name}>", "s.yml")
    move(cassette, pytester.path / "away/s.yaml")
    assert list(own.parent.iterdir()) == [shared]
    assert {file.name for file in (pytester.path / "away/s.files").iterdir()} == {own.name, shared.name}


def test_only_pruning_installs_an_audit_hook(pytester, old):
    put(pytester, old, "stale.yaml")
    pytester.makepyfile(
        """
        from looptape.plugin.pruning.opened_files import _install_audit_hook
        def test_it(request): assert _install_audit_hook.cache_info().currsize == request.config.option.tape_prune
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    pytester.runpytest_subprocess("--tape-prune").assert_outcomes(passed=1)

"""The plugin, through nested pytest runs."""

import textwrap

import anthropic
import pytest

from looptape.plugin import run as _loaded  # noqa: F401  (pytester unloads whatever a nested run imports)
from looptape.plugin.naming import default_name

NOISE = ("site-packages", "looptape/", "_looptape_server/", "During handling", "entries are hidden")
HEAD = """\
import contextlib, os, unittest
import anthropic, pytest

def ask(client=None, **more):
    with contextlib.nullcontext(client) if client else anthropic.Anthropic() as client:
        messages = [{"role": "user", "content": "Hi"}]
        return client.messages.create(model="m", max_tokens=9, messages=messages, **more).content[0]

def swallow():
    with contextlib.suppress(anthropic.BadRequestError):
        ask()

"""


@pytest.fixture(scope="module", autouse=True)
def _sdk_loaded():
    with anthropic.Anthropic(api_key="placeholder") as client:
        _ = client.messages


@pytest.fixture
def run(pytester):
    pytester.makefile(".yaml", **{"cassettes/hello": "- Hello"})

    def run(source, *args, **outcomes):
        pytester.makepyfile(test_it=HEAD + textwrap.dedent(source))
        result = pytester.runpytest("-p", "no:anyio", "-p", "no:hypothesispytest", "--strict-markers", *args)
        result.assert_outcomes(**outcomes)
        return result.stdout.str()

    return run


def test_the_marker_needs_no_fixture(run):
    source = """
        pytestmark = pytest.mark.cassette("hello.yaml")

        @pytest.fixture(autouse=True)
        def url():
            return os.environ["ANTHROPIC_BASE_URL"]

        def test_module(url, tape, anthropic_client, openai_client, async_anthropic_client, async_openai_client):
            assert url == tape.url and ask(anthropic_client).text == "Hello"
            assert async_openai_client is tape.async_openai

        @pytest.mark.cassette(["Inline"], play="repeat")
        class TestClass:
            def test_it(self):
                assert ask().text == ask().text == "Inline"

        class Case(unittest.TestCase):
            def setUp(self):
                self.text = ask().text
            def test_it(self):
                self.assertEqual(self.text, "Hello")
    """
    run(source, passed=3)


def test_a_marker_on_one_case_leaves_the_others_alone(run):
    source = """
        @pytest.mark.parametrize("on", [pytest.param(True, marks=pytest.mark.cassette), False])
        def test_it(on):
            assert ("ANTHROPIC_BASE_URL" in os.environ) == on
    """
    run(source, passed=2)


@pytest.mark.parametrize("body", ["swallow()", "ask()", "swallow(); assert 0", "swallow(); pytest.skip()"])
@pytest.mark.parametrize("base", ["", "unittest.TestCase"])
def test_an_error_is_failed_with_the_report_and_no_frames(run, body, base):
    source = f"""
        @pytest.mark.cassette("hello.yaml")
        class TestIt({base}):
            def test_it(self):
                ask(); {body}
    """
    output = run(source, failed=1)
    assert "2 calls to anthropic-messages, with cassettes/hello.yaml" in output
    assert "looptape: call 2 found no reply (no-reply-left)" in output
    assert ("test_it.py:17: ask(); " in output) == (body != "swallow()")
    assert not any(noise in output for noise in NOISE)


def test_unused_replies(run):
    source = """
        pytestmark = pytest.mark.cassette("hello.yaml")
        @pytest.fixture
        def skips(): pytest.skip()
        def test_unused(): pass
        def test_allowed(tape): tape.allow("unused-replies")
        def test_skipped(): pytest.skip()
        def test_skipped_in_setup(skips): pass
        def test_xfailed(): pytest.xfail()
        class Case(unittest.TestCase):
            def test_skipped(self): self.skipTest("no")
    """
    assert "cassettes/hello.yaml:1: Hello" in run(source, failed=1, passed=1, skipped=3, xfailed=1)


def test_a_tests_own_failure_is_kept_and_gets_the_transcript(run):
    source = """
        @pytest.mark.cassette(["One", "Two"])
        def test_it(tape):
            ask()
            tape.assert_call_count(2)
    """
    output = run(source, failed=1)
    assert "AssertionError: expected 2 calls, and the code made 1" in output
    assert "Captured looptape call" in output and "reply    One" in output
    assert "unused-replies" not in output and "looptape/" not in output


@pytest.mark.parametrize(("fixture", "passed"), [("yield; swallow()", 1), ("ask(); yield", 0)])
def test_errors_in_other_fixtures(run, fixture, passed):
    source = f"""
        @pytest.fixture
        def agent(tape): {fixture}
        def test_it(agent): pass
    """
    output = run(source, passed=passed, errors=1)
    assert "(no-cassette)" in output and not any(noise in output for noise in NOISE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'helo.yaml'", "helo.yaml\nDid you mean 'hello.yaml'?"),
        ("'cassettes/hello.yaml'", "Did you mean 'hello.yaml'? A name starts inside"),
        ("'bad.yaml'", "bad.yaml:1: "),
        ("'hello.yaml', pley='once'", "has no option 'pley'. Did you mean 'play'?"),
        ("'a.yaml', 'b.yaml'", "takes one name"),
    ],
)
def test_a_cassette_that_cannot_be_used_is_failed_with_just_the_message(run, pytester, arguments, message):
    pytester.makefile(".yaml", **{"cassettes/bad": "- txet: Hello"})
    output = run(f"@pytest.mark.cassette({arguments})\ndef test_it(): print('it', 'ran')", failed=1)
    assert message in output and "it ran" not in output and "looptape/" not in output


def test_the_cassette_that_is_named_after_the_test(run, pytester):
    pytester.makefile(".yaml", **{"cassettes/test_it/test_found": "- Mine"})
    source = """
        pytestmark = pytest.mark.cassette
        def test_found(): assert ask().text == "Mine"
        def test_no_call(): pass
        def test_missing(): swallow()
    """
    output = run(source, passed=2, failed=1)
    assert f"there is no cassette at {pytester.path / 'cassettes/test_it/test_missing.yaml'}" in output


def test_settings(run, pytester):
    pytester.makeini("[pytest]\nlooptape_cassettes = tapes\nlooptape_disable = unused-replies, turn-altered")
    pytester.makefile(".yaml", **{"tapes/two": "- One\n- Two"})
    source = """
        def test_found(tape): assert ask(tape.load("two.yaml").anthropic).text == "One"
        def test_missing(tape): tape.load("none.yaml")
    """
    output = run(source, passed=1, failed=1)
    assert f"no cassette at {pytester.path / 'tapes/none.yaml'}" in output and "_looptape_server/" not in output
    assert "looptape_disable: there is no rule 'x'" in run(source, "-o", "looptape_disable=x", failed=2)


def test_warnings(run):
    source = """
        @pytest.mark.cassette([{"tool_use": {"name": "look", "input": {}}}])
        def test_it():
            ask(tools=[{"name": "look", "input_schema": {"type": "object", "required": ["id"]}}])
    """
    warning = "LooptapeWarning: tool-input-invalid in call 1"
    assert warning in run(source, "-W", "default::looptape.LooptapeWarning", passed=1)
    assert warning in run(source, "-W", "error::looptape.LooptapeWarning", failed=1)


def test_default_names_are_distinct_and_portable(pytester):
    cases = """
        import pytest
        @pytest.mark.parametrize("x", ["a", "A", "a/b", "a:b", "a_b", "é", "y" * 300, "y" * 301])
        def test_p(x): pass
        def test_a(): pass
        def test_A(): pass
        class TestB:
            def test_a(self): pass
    """
    plain = "def test_a(): pass"
    pytester.makeini("[pytest]")
    pytester.makepyfile(
        **{"tests/test_x": cases, "tests/unit/test_x": plain, "test_y": plain, "tests/test_y": plain},
    )
    items, _ = pytester.inline_genitems("--import-mode=importlib")
    names = {item.nodeid: default_name(item).as_posix() for item in items}
    assert len({name.lower() for name in names.values()}) == len(items) == 14
    assert all(len(name) < 130 and name.isascii() and ":" not in name for name in names.values())
    assert names["tests/test_x.py::test_a"] == "test_x/test_a.yaml"
    assert names["tests/test_x.py::test_p[a]"] == "test_x/test_p-a.yaml"
    assert names["tests/test_x.py::TestB::test_a"] == "test_x/TestB.test_a.yaml"
    assert names["tests/unit/test_x.py::test_a"] == "unit/test_x/test_a.yaml"


def test_unused_the_plugin_imports_nothing_heavy(pytester):
    pytester.makeconftest("pytest_plugins = ['looptape']")
    pytester.makepyfile("""
        import os, sys
        def test_it(request):
            assert not {"anthropic", "openai", "_looptape_server", "aiohttp", "yaml", "msgspec"} & set(sys.modules)
            assert "ANTHROPIC_BASE_URL" not in os.environ and request.fixturenames.count("tape") == 0
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)

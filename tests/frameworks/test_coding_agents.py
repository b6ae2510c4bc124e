"""The recipes of docs/tasks/coding-agents.md, with the real agents."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.frameworks import isolated
from tests.support.docs import blocks
from tests.support.examples import AGENTS_PAGE, write_examples

TESTS_IN = {"test_claude.py": 2, "test_codex.py": 1}


class Machine:
    """A copy of the page's files, with a home and a temporary folder that no other copy shares."""

    def __init__(self, root):
        self.root = root
        self.examples = root / "examples"
        self.home = root / "home"
        self.home.mkdir(parents=True)
        write_examples(AGENTS_PAGE, self.examples)
        shutil.copy(Path(__file__).with_name("modes.py"), self.examples)

    def run(self, recipe, mode):
        """Run one of the page's test files in a mode of modes.py. Every test must pass, with no warning."""
        command = [sys.executable, "-m", "pytest", recipe, f"--basetemp={self.root / 'tmp'}", "--tb=short"]
        options = ["-p", "modes", f"--examples={mode}", "-W", "error::looptape.LooptapeWarning"]
        done = isolated.run(
            [*command, *options], home=self.home, cwd=self.examples, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert pytest.RunResult.parse_summary_nouns(done.stdout.splitlines())["passed"] == TESTS_IN[recipe]


def test_every_recipe_is_run():
    assert {name for _, _, name, _ in blocks(AGENTS_PAGE) if name and name.startswith("test_")} == TESTS_IN.keys()


@pytest.mark.parametrize("recipe", TESTS_IN)
def test_scripted(tmp_path, recipe):
    Machine(tmp_path).run(recipe, "scripted")


@pytest.mark.parametrize("recipe", TESTS_IN)
def test_a_recording_replays_in_other_folders_after_one_learn(tmp_path, recipe):
    first, second, third = (Machine(tmp_path / name) for name in ("first", "second", "a/third"))
    first.run(recipe, "recorded")
    shutil.copytree(first.examples / "cassettes/recorded", second.examples / "cassettes/recorded")
    second.run(recipe, "learned")
    shutil.copytree(second.examples / "cassettes/recorded", third.examples / "cassettes/recorded")
    third.run(recipe, "replayed")

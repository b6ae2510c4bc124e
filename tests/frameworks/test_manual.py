"""Follow the tutorial and the task pages as a reader does: write each file, make each change, run each command."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.docs import WALKED, blocks

USUAL_URL = "http://127.0.0.1:4815"
FAILS = re.compile(r"\d failed|FAILED|rose by more than")
ENVIRONMENT = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


def apply(diff, file):
    lines = diff.splitlines(keepends=True)[1:]
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    text = file.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{file.name} does not have these lines once:\n{old}"
    file.write_text(text.replace(old, new), encoding="utf-8")


def commands(console):
    """Yield each command of a console block, with the output that the page shows."""
    for part in re.split(r"^\$ ", console, flags=re.M)[1:]:
        command, _, shown = part.partition("\n")
        yield command, shown


def assert_shows(output, shown):
    """The page's lines stand in the output, in order. `...` is any text, and a line may be wrapped anywhere."""
    words = (r".*?".join(map(re.escape, word.split("..."))) for word in shown.split())
    assert re.search(r"\s*".join(words), output, re.S), f"the page shows:\n{shown}\nthe output is:\n{output}"


@contextmanager
def serving(command, folder):
    """Start `looptape serve` on a free port, and give its URL."""
    arguments = [*command.split(), "--port", "0"]
    with subprocess.Popen(arguments, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def run(command, shown, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, shell=True, cwd=folder, env=ENVIRONMENT, text=True, timeout=600, **pipes)
    assert_shows(done.stdout, shown)
    assert done.returncode == bool(FAILS.search(shown)), done.stdout


@pytest.mark.parametrize("page", WALKED)
def test_page(page, tmp_path):
    url, commands_run = USUAL_URL, 0
    with ExitStack() as servers:
        for line, language, name, body in blocks(page):
            assert name or language in ("console", "sh"), f"{page}:{line}: start the block with its file name"
            if language == "diff":
                apply(body, tmp_path / name)
            elif name:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(body, encoding="utf-8")
            for command, shown in commands(body) if language == "console" else ():
                if command.startswith("looptape serve"):
                    url = servers.enter_context(serving(command, tmp_path))
                else:
                    run(command.replace(USUAL_URL, url), shown, tmp_path)
                commands_run += 1
    assert commands_run

import json
import shutil
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from looptape.cli import main
from tests import ROOT
from tests.support.drilling import PLAIN


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@pytest.fixture
def drill(tmp_path, monkeypatch):
    """Drill the chat agent, with these holes and arguments, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/support/chat_agent.py", "agent.py")
    Path("plain.yaml").write_text(json.dumps(PLAIN))

    def run(*flags, holes="", arguments=("once",), command=None, verb="drill"):
        words = [verb, "plain.yaml", *flags, "--", *(command or [sys.executable, "agent.py", *arguments])]
        return CliRunner().invoke(main, words, env={"HOLES": holes}, catch_exceptions=False)

    return run

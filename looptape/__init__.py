"""Test code that calls Anthropic, OpenAI, Gemini and Bedrock models, with no key and no network.

The names here and in `looptape.loop` are public. pytest imports this on every run, so each is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from looptape.harness import LooptapeWarning
from looptape.harness.fake_files import real_files as _real_files

if TYPE_CHECKING:
    from looptape import loop
    from looptape.harness.tape import Tape
    from looptape.mock_server import Call, CassetteError, MockServer, Problem, Request, start

__all__ = ["Call", "CassetteError", "LooptapeWarning", "MockServer", "Problem", "Request", "Tape", "loop", "start"]


def pytest_addhooks(pluginmanager: Any) -> None:
    """Make this package the pytest plugin."""
    from looptape.harness import plugin

    plugin.pytest_addhooks(pluginmanager)


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    @_real_files()
    def __getattr__(name):
        if name == "loop":
            return import_module("looptape.loop")
        if name == "Tape":
            return import_module("looptape.harness.tape").Tape
        if name in __all__:
            return getattr(import_module("looptape.mock_server"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

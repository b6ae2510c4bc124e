"""Test code that calls Anthropic, OpenAI, Gemini and Bedrock models, with no key and no network.

A `Tape` is a server with `clients` and `assertions`. While it is open, `intercept` leads the code under test to it,
and when it closes, `report` explains what went wrong. `plugin` gives each test a tape, `cli` gives one to any program,
and both can run the `drills`. `loop` is a reference tool loop, which needs nothing else of looptape.

The names here and in `looptape.loop` are public. pytest imports this on every run, so each is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from looptape.fake_files import real_files as _real_files
from looptape.warning import LooptapeWarning

if TYPE_CHECKING:
    from _looptape_server import Call, CassetteError, MockServer, Problem, Request, start
    from looptape import loop
    from looptape.tape import Tape

__all__ = ["Call", "CassetteError", "LooptapeWarning", "MockServer", "Problem", "Request", "Tape", "loop", "start"]


def pytest_addhooks(pluginmanager: Any) -> None:
    """Make this package the pytest plugin."""
    import_module("looptape.plugin").register(pluginmanager)


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    @_real_files()
    def __getattr__(name):
        if name == "loop":
            return import_module("looptape.loop")
        if name == "Tape":
            return import_module("looptape.tape").Tape
        if name in __all__:
            return getattr(import_module("_looptape_server"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

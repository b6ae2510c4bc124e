"""What the drills do to a tool. Each function gives the probe its order for one run.

An order replaces the real call, or delays it. None adds a call.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from _looptape_server.wire.json_values import replaced, walk

if TYPE_CHECKING:
    from looptape.drills.trace import ToolRun

Order = dict[str, Any]
Orderer = Callable[["ToolRun", Order, str], Order]
"""Takes the run, what the tool returned in the plain run, and a word that is found nowhere else."""

ODD_CHARACTERS = '"a" \\n {0} {x} %s <b> 完了 🙂'
_LINE = "One more line of a long listing.\n"
_SLOW_SECONDS = 1.5
_VERY_SLOW_SECONDS = 3.5
_INTERRUPTIBLE_SECONDS = 0.5


def _returning(text: str) -> Orderer:
    """Return a text in place of the tool's own: as its whole result, or as the first string in its JSON."""

    def order(tool: "ToolRun", plain: Order, mark: str) -> Order:
        tool.stand_in = text.replace("MARK", mark)
        value = plain.get("value", "")
        path = next((path for path, member in walk(value) if isinstance(member, str)), ())
        tool.is_guess = bool(path) or not plain
        return {"return": replaced(value, path, tool.stand_in)}

    return order


def _returning_none(tool: "ToolRun", plain: Order, mark: str) -> Order:
    tool.is_guess = not tool.may_return_none
    return {"return": None}


def _flooding(tool: "ToolRun", plain: Order, mark: str) -> Order:
    """Return more than any context window holds."""
    order = _returning("MARK " + _LINE * 160_000)(tool, plain, mark)
    tool.is_guess = True
    return order


def _raising(tool: "ToolRun", plain: Order, mark: str) -> Order:
    return {"raise": f"the service behind this tool is unavailable ({mark})"}


def _waiting(seconds: float) -> Orderer:
    return lambda tool, plain, mark: {"wait": seconds}


ORDERS: dict[str, Orderer] = {
    "tool-raises": _raising,
    "one-tool-raises": _raising,
    "tool-slow": _waiting(_SLOW_SECONDS),
    "tool-very-slow": _waiting(_VERY_SLOW_SECONDS),
    "tool-returns-none": _returning_none,
    "tool-returns-empty": _returning(""),
    "tool-returns-much": _returning("MARK " + _LINE * 3000),
    "tool-floods": _flooding,
    "tool-odd-characters": _returning(f"MARK {ODD_CHARACTERS}"),
    "tool-mentions-error": _returning("MARK Done. The last line of the log is: Error: none. Nothing failed."),
    "unscripted-tools": _returning("MARK Done."),
    "interrupt-in-tool": _waiting(_INTERRUPTIBLE_SECONDS),
    "interrupt-in-batch": _waiting(_INTERRUPTIBLE_SECONDS),
    "kill-in-tool": _waiting(_INTERRUPTIBLE_SECONDS),
}

"""Read what a program wrote to stderr before it ended."""

import re
from textwrap import shorten

from _looptape_server.model.wording import without_escapes
from looptape.drills.trace import Crash

_LAST_LINES = 15
_SHARE_OF_LINE = 90
_PYTHON_TRACEBACK = re.compile(r"[ +|]*(Exception Group )?Traceback \(most recent call last\):")
_JAVASCRIPT_FRAME = re.compile(r"\s+at .*(:\d+:\d+|<anonymous>|native)\)?( \{)?$")
_JAVASCRIPT_ERROR = re.compile(r"[\w.$]*(Error|Exception)\b.*|error: .*")
_RUNTIME_VERSION = re.compile(r"(Node\.js|Bun) v\d.*")
_NODE_ADVICE = "(Use `node --trace-"
_JAVASCRIPT_ACCIDENT = re.compile(r"(?:Uncaught )?((?:Type|Range|Reference|Syntax)Error): (.*)")
_JAVASCRIPT_PLACE = re.compile(r"\s+at (?:async )?(?:(\S+) \()?(?:file://)?(.+?:\d+):\d+\)?")


def javascript_crash(stderr: str) -> Crash | None:
    """Describe the error that ended a JavaScript program, as the probe does for Python.

    Node quotes the line that it came from. That is a `throw` if it was meant, and `fetch` is behind a network's error.
    """
    lines = _lines(stderr)
    error = _javascript_error(lines)
    if error is None:
        return None
    at = len(lines) - 1 - lines[::-1].index(error)
    quoted, stack = lines[max(0, at - 2) : at], lines[at + 1 :]
    places = [match for line in stack if (match := _JAVASCRIPT_PLACE.match(line)) and "node:" not in match[2]]
    own = [place[2] for place in places if "node_modules" not in place[2]]
    name, _, message = error.partition(": ")
    crash = Crash(type=name, message=message, origin="meant", where=own[0] if own else "")
    crash.function = (places[0][1] or "") if places else ""
    if any("undici" in line or "[cause]" in line for line in stack):
        crash.origin = "let-through"
    elif _JAVASCRIPT_ACCIDENT.fullmatch(error) and not any("throw " in line for line in quoted):
        crash.origin = "accident"
    return crash


def last_lines(stderr: str) -> list[str]:
    """Return the last few lines, without the blank ones."""
    return _lines(stderr)[-_LAST_LINES:]


def error_line(stderr: str) -> str:
    """Return the line that says what went wrong: the exception of the last stack trace, or else the last line."""
    lines = _lines(stderr)
    if lines and _RUNTIME_VERSION.fullmatch(lines[-1]):  # It is printed after an uncaught error.
        lines = [line for line in lines[:-1] if not line.startswith(_NODE_ADVICE)]
    if not lines:
        return ""
    exception = _python_exception(lines)
    if exception and exception != lines[-1] and not lines[-1][0].isspace():
        # The traceback may only have been logged, and the last line be what ended the program.
        return f"{shorten(exception, _SHARE_OF_LINE, placeholder='')} ... {lines[-1].strip()}"
    return (exception or _javascript_error(lines) or lines[-1]).strip()


def _lines(stderr: str) -> list[str]:
    return [line for line in without_escapes(stderr).splitlines() if line.strip()]


def _python_exception(lines: list[str]) -> str | None:
    """Return the first line of the last traceback's exception. In a group of exceptions, that is its last member's."""
    starts = [index for index, line in enumerate(lines) if _PYTHON_TRACEBACK.fullmatch(line)]
    if not starts:
        return None
    head, *rest = lines[starts[-1] :]
    margin = len(head) - len(head.lstrip(" +|"))
    return next((line[margin:] for line in rest if line[margin : margin + 1].strip()), None)


def _javascript_error(lines: list[str]) -> str | None:
    """Return the nearest error above the last stack frame, leaving out its causes, which are indented."""
    frames = [index for index, line in enumerate(lines) if _JAVASCRIPT_FRAME.match(line)]
    if not frames:
        return None
    return next((line for line in reversed(lines[: frames[-1]]) if _JAVASCRIPT_ERROR.fullmatch(line)), None)

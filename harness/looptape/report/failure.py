"""The failure report: a headline, the calls, the place, what is wrong there, and the fix."""

import os
import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

import _looptape_server
from _looptape_server.history.call import Call
from _looptape_server.model.problem import OWN_PROBLEMS, Problem
from _looptape_server.model.wording import clip, count, printable, without_escapes
from _looptape_server.redaction.messages import without_secrets
from looptape.report.excerpt import excerpt
from looptape.report.transcript import transcript

_MAX_RULES = 3
_MAX_LISTED = 5
_MAX_LINES = 40
_MAX_LINE_LENGTH = 600
_SDKS = ("anthropic", "botocore", "google.genai", "openai")
_HEADLINES = {
    "no-reply-left": "found no reply",
    "no-cassette": "came with no cassette",
    "expectation-failed": "was not as expected",
    "request-changed": "differs from the recording",
    "context-window-exceeded": "overflowed the context window",
}


def report(problems: Sequence[Problem], calls: Sequence[Call], cassette_name: str = "") -> str:
    """Write the report for a run's problems.

    The first error of each rule is explained in full. Its repeats, and the other problems, get a line.
    """
    groups = _errors_by_rule(problems)[:_MAX_RULES]
    by_number = {call.number: call for call in calls}
    headline = "no errors"
    if groups:
        headline = _headline(groups[0][0], by_number)

    blocks = [
        f"looptape: {headline}",
        transcript(calls, {group[0].call for group in groups if group[0].call}, printable(cassette_name)),
        *(_explain(group, by_number, is_in_headline=group is groups[0]) for group in groups),
        _list_briefly([problem for problem in problems if not any(problem in group for group in groups)]),
    ]
    text = "\n\n".join(filter(None, blocks))
    if cassette_name:
        text = text.replace(cassette_name, short_name(cassette_name))
    return text


def with_fixes_for_a_command(problems: Sequence[Problem], *, has_failed: bool, has_called: bool) -> list[Problem]:
    """Give unused replies the likeliest fix, from how the command ended."""
    if has_failed:
        hint = (
            "The program failed, so begin with its own error. If a value in the cassette caused that, edit the value."
        )
    elif not has_called:
        hint = "It called no model. If it waits for its user, give it a turn with --say. If not, check its base URL."
    else:
        return list(problems)
    return [replace(one, hint=hint) if one.rule == "unused-replies" else one for one in problems]


def warning_text(problem: Problem) -> str:
    """Return the text of a problem's `LooptapeWarning`."""
    return f"{_title(problem)}: {_full_text(problem.message)}\nFix: {_full_text(problem.hint)}"


def origin(error: BaseException) -> str:
    """Describe an exception, with the user's own lines that led to it and none of a library's."""
    heading = f"The code raised {type(error).__name__}"
    from_sdk = hasattr(error, "response") and type(error).__module__.startswith(_SDKS)
    if not from_sdk and (message := clip(without_escapes(str(error)), 300)):
        heading += f": {message}"
    return "\n".join([heading, *user_lines(error)])


def user_lines(error: BaseException) -> list[str]:
    """Return the last few frames of a traceback that are in the user's own code, on a line each."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_user_code(frame.filename)]
    return [f"  {short_name(frame.filename)}:{frame.lineno}: {clip(frame.line or '', 120)}" for frame in frames[-4:]]


def short_name(path: str) -> str:
    """Return a path relative to the working folder, if it is inside."""
    with suppress(ValueError, OSError):
        return str(Path(path).relative_to(Path.cwd()))
    return path


def _errors_by_rule(problems: Sequence[Problem]) -> list[list[Problem]]:
    """Group the errors by rule. Unused replies follow from any other error, so they count only if there is none."""
    errors = [problem for problem in problems if problem.severity == "error"]
    causes = [error for error in errors if error.rule != "unused-replies"]
    by_rule: dict[str, list[Problem]] = {}
    for error in causes or errors:
        by_rule.setdefault(error.rule, []).append(error)
    return list(by_rule.values())


def _headline(problem: Problem, calls: dict[int, Call]) -> str:
    if problem.call is None:
        return f"{_first_line(problem)} ({problem.rule})"
    call = calls.get(problem.call)
    what = _HEADLINES.get(problem.rule, "failed")
    if call and call.details.refused:
        what = "was refused"
    elif problem.answered:
        what = "was answered, but fails the test"
    return f"call {problem.call} {what} ({problem.rule})"


def _explain(group: list[Problem], calls: dict[int, Call], *, is_in_headline: bool) -> str:
    """Explain the first error of one rule: its place, its message and its fix. Then name the calls that repeat it."""
    problem, *repeats = group
    call = calls.get(problem.call or 0)
    lines = []
    if problem.call or not is_in_headline:
        lines.append(f"{_title(problem)}:")
    if call and problem.path and (around := excerpt(call.details.conversation(), problem.path)):
        lines += [*around, ""]
    message = _full_text(problem.message)
    if problem.rule not in OWN_PROBLEMS and not problem.answered:
        message = f"The API says: {message}"
    lines += [message, f"Fix: {_full_text(problem.hint)}"]
    if numbers := [str(repeat.call) for repeat in repeats if repeat.call]:
        noun = "calls" if len(numbers) > 1 else "call"
        listed = ", ".join(numbers[:_MAX_LISTED])
        if len(numbers) > _MAX_LISTED:
            listed += f" and {len(numbers) - _MAX_LISTED:,} more"
        lines.append(f"The same in {noun} {listed}.")
    return "\n".join(lines)


def _list_briefly(problems: list[Problem]) -> str:
    """List problems on a line each, errors first."""
    lines = []
    for problem in sorted(problems, key=lambda problem: problem.severity)[:_MAX_LISTED]:
        label = "Also" if problem.severity == "error" else "Warning"
        lines.append(f"{label}: {_title(problem)}: {_first_line(problem)}")
    if len(problems) > _MAX_LISTED:
        lines.append(f"... and {count(len(problems) - _MAX_LISTED, 'more problem')}")
    return "\n".join(lines)


def _title(problem: Problem) -> str:
    """Name a problem by its rule, its call and its path."""
    title = problem.rule
    if problem.call:
        title += f" in call {problem.call}"
    if problem.path:
        title += f", at {clip(problem.path)}"
    return title


def _first_line(problem: Problem) -> str:
    return clip(problem.message.partition("\n")[0].removesuffix(":"), 160)


def _full_text(text: str) -> str:
    """Make a message printable, keeping its lines. It is cut only if a request made it huge."""
    lines = without_secrets(text).split("\n")
    kept = [
        printable(line) if len(line) <= _MAX_LINE_LENGTH else clip(line, _MAX_LINE_LENGTH)
        for line in lines[:_MAX_LINES]
    ]
    if len(lines) > _MAX_LINES:
        kept.append(f"... {count(len(lines) - _MAX_LINES, 'more line')} ...")
    return "\n".join(kept)


def is_user_code(filename: str) -> bool:
    """True for a file that is not part of the standard library, of an installed package or of looptape."""
    if filename.startswith("<frozen") or {"site-packages", "dist-packages"} & set(Path(filename).parts):
        return False
    libraries = (sysconfig.get_path("stdlib"), Path(__file__).parents[1], Path(_looptape_server.__file__).parent)
    return not any(filename.startswith(f"{folder}{os.sep}") for folder in libraries)

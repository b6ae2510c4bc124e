"""The failure report: a headline, the calls, the place, what is wrong there, and the fix."""

import os
import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from looptape.harness.report.excerpt import excerpt
from looptape.harness.report.transcript import transcript
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.problem import OWN_PROBLEMS, Problem
from looptape.mock_server.model.wording import clip, count, printable

_MAX_RULES = 3
_MAX_LINES = 40
_MAX_LINE = 600
_HEADLINES = {
    "no-reply-left": "found no reply",
    "no-cassette": "came with no cassette",
    "expectation-failed": "was not as expected",
    "request-changed": "differs from the recording",
}


def report(problems: Sequence[Problem], calls: Sequence[Call], cassette_name: str = "") -> str:
    """The first error of each rule is explained. Its repeats, and what follows from it, get a line."""
    errors = [problem for problem in problems if problem.severity == "error"]
    by_rule: dict[str, list[Problem]] = {}
    for problem in [error for error in errors if error.rule != "unused-replies"] or errors:
        by_rule.setdefault(problem.rule, []).append(problem)
    groups = list(by_rule.values())[:_MAX_RULES]
    by_number = {call.number: call for call in calls}

    blocks = [
        f"looptape: {_headline(groups[0][0], by_number) if groups else 'no errors'}",
        transcript(calls, {group[0].call for group in groups if group[0].call}, printable(cassette_name)),
        *(_explained(group, by_number, groups[0][0]) for group in groups),
        _others([problem for problem in problems if not any(problem in group for group in groups)]),
    ]
    text = "\n\n".join(filter(None, blocks))
    return text.replace(cassette_name, short_name(cassette_name)) if cassette_name else text


def warning_text(problem: Problem) -> str:
    return f"{_title(problem)}: {_whole(problem.message)}\nFix: {_whole(problem.hint)}"


def origin(error: BaseException) -> str:
    """An exception with the user's own lines that led to it, and none of a library's."""
    from_sdk = hasattr(error, "status_code") and type(error).__module__.startswith(("anthropic", "openai"))
    said = "" if from_sdk else clip(str(error), 300)
    return "\n".join([f"The code raised {type(error).__name__}{': ' * bool(said)}{said}", *user_lines(error)])


def user_lines(error: BaseException) -> list[str]:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    return [f"  {short_name(frame.filename)}:{frame.lineno}: {clip(frame.line or '', 120)}" for frame in frames[-4:]]


def short_name(path: str) -> str:
    """Relative to the working folder, if it is inside."""
    with suppress(ValueError, OSError):
        return str(Path(path).relative_to(Path.cwd()))
    return path


def _headline(problem: Problem, calls: dict[int, Call]) -> str:
    if problem.call is None:
        return f"{_first_line(problem)} ({problem.rule})"
    call = calls.get(problem.call)
    what = "was refused" if call and details_of(call).refused else _HEADLINES.get(problem.rule, "failed")
    return f"call {problem.call} {what} ({problem.rule})"


def _explained(group: list[Problem], calls: dict[int, Call], first: Problem) -> str:
    problem, *repeats = group
    call = calls.get(problem.call or 0)
    lines = [f"{_title(problem)}:"] if problem.call or problem is not first else []
    if call and problem.path and (around := excerpt(details_of(call).conversation(), problem.path)):
        lines += [*around, ""]
    speaker = "" if problem.rule in OWN_PROBLEMS else "The API says: "
    lines += [f"{speaker}{_whole(problem.message)}", f"Fix: {_whole(problem.hint)}"]
    if numbers := [str(repeat.call) for repeat in repeats if repeat.call]:
        more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
        lines.append(f"The same in call{'s' * (len(numbers) > 1)} {', '.join(numbers[:5])}{more}.")
    return "\n".join(lines)


def _others(problems: list[Problem]) -> str:
    ordered = sorted(problems, key=lambda problem: problem.severity)
    lines = [
        f"{'Also' if problem.severity == 'error' else 'Warning'}: {_title(problem)}: {_first_line(problem)}"
        for problem in ordered[:5]
    ]
    if len(problems) > 5:
        lines.append(f"... and {count(len(problems) - 5, 'more problem')}")
    return "\n".join(lines)


def _title(problem: Problem) -> str:
    call = f" in call {problem.call}" if problem.call else ""
    return f"{problem.rule}{call}{f', at {clip(problem.path)}' if problem.path else ''}"


def _first_line(problem: Problem) -> str:
    return clip(problem.message.partition("\n")[0].removesuffix(":"), 160)


def _whole(text: str) -> str:
    """A message with its lines as they are, unless a request made it huge."""
    lines = text.split("\n")
    kept = [printable(line) if len(line) <= _MAX_LINE else clip(line, _MAX_LINE) for line in lines[:_MAX_LINES]]
    if len(lines) > _MAX_LINES:
        kept.append(f"... {count(len(lines) - _MAX_LINES, 'more line')} ...")
    return "\n".join(kept)


def _is_users(filename: str) -> bool:
    libraries = (sysconfig.get_path("stdlib"), Path(__file__).parents[2])
    installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(filename).parts)
    return not installed and not filename.startswith(("<frozen", *(f"{folder}{os.sep}" for folder in libraries)))

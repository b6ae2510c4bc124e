"""One test's tape, from its marker to its verdict."""

import inspect
import os
from pathlib import Path
from typing import Any, TypeVar

import pytest
from msgspec.structs import replace

from harness import LooptapeWarning
from harness.plugin import settings
from harness.plugin.naming import default_name
from harness.report import short_name, user_lines, warning_text
from harness.tape import Tape
from harness.transcript import transcript
from mock_server import CassetteError, MockServer, Problem
from mock_server.cassette.document import MissingCassette
from mock_server.cassette.load import Source
from mock_server.catalog import check_rule_ids
from mock_server.wording import printable, suggest

Self = TypeVar("Self", bound="ProjectTape")

__tracebackhide__ = True

_OPTIONS = [name for name in inspect.signature(MockServer).parameters if name != "cassette"]


class ProjectTape(Tape):
    """A tape that knows the cassette folder, and the file that its test would have by default."""

    def __init__(self, folder: Path, cassette: Source | None = None, tried: Path | None = None, **options: Any) -> None:
        super().__init__(cassette, **options)
        self._folder, self._tried = folder, tried

    @property
    def problems(self) -> list[Problem]:
        if self._tried is None:
            return super().problems
        message = f"there is no cassette at {self._tried}"
        hint = 'Write that file, or name another: `@pytest.mark.cassette("name.yaml")`.'
        return [replace(p, message=message, hint=hint) if p.rule == "no-cassette" else p for p in super().problems]

    def load(self: Self, cassette: Source) -> Self:
        """Add the replies of a cassette. A name is looked for in the cassette folder, then from the working one."""
        if isinstance(cassette, str | os.PathLike):
            if (self._folder / cassette).exists() or not Path(cassette).exists():
                cassette = self._folder / cassette
        return super().load(cassette)


class Run:
    def __init__(self, item: pytest.Item) -> None:
        self.unusable: BaseException | None = None
        """What fails the test before it starts, if its marker, its cassette or a setting is wrong."""
        self._item = item
        self._judged = 0
        self._passed = False
        folder = settings.cassette_folder(item.config)
        try:
            self.tape = _tape_for(item, folder)
        except ValueError as error:
            self.tape, self.unusable = ProjectTape(folder), _failed(f"looptape: {error}")

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """What to raise for the problems that are new. None leaves the test's own outcome."""
        tape = self.tape
        if phase == "call":
            tape._finish()
        every = tape.problems
        new = [problem for problem in every[self._judged :] if problem.rule not in tape._allowed]
        self._judged = len(every)
        failure, promoted = tape._failure(new, raised), self._warn(new)
        if failure is None and isinstance(raised, CassetteError):
            failure = "\n".join([f"looptape: {raised}", *user_lines(raised)])
        if failure is None and raised is None:
            failure = promoted
        if failure is None and raised and tape.calls:
            name = short_name(tape._pipeline.player.cassette.name)
            self._item.add_report_section(phase, "looptape", transcript(tape.calls, (), name))
        self._passed = (phase == "call" or self._passed) and failure is None and raised is None
        return _failed(failure) if failure else None

    def close(self) -> None:
        """Fails for what the teardown of other fixtures did. Only the test itself answers for unused replies."""
        self.tape.allow("unused-replies")
        try:
            failure = None if self.unusable else self.judge("teardown", None)
        finally:
            self.tape.stop(save=self._passed)
        if failure:
            raise failure from None

    def _warn(self, problems: list[Problem]) -> str | None:
        """Returns the text of the warnings that a filter makes errors."""
        promoted = []
        for problem in problems:
            if problem.severity == "warning":
                try:
                    self._item.warn(LooptapeWarning(warning_text(problem)))
                except LooptapeWarning as warning:
                    promoted.append(f"LooptapeWarning: {warning}")
        return "\n\n".join(promoted) or None


def _tape_for(item: pytest.Item, folder: Path) -> ProjectTape:
    """Raises ValueError with a message for the user."""
    marker = item.get_closest_marker("cassette")
    name, options = _arguments(marker) if marker else (None, {})
    if marker and name is None:
        file = folder / default_name(item)
        tape = ProjectTape(folder, file, **options) if file.exists() else ProjectTape(folder, tried=file, **options)
    elif isinstance(name, str | os.PathLike):
        try:
            tape = ProjectTape(folder, folder / name, **options)
        except MissingCassette as error:
            raise ValueError(f"{error}{_nearest(folder / name)}") from None
    else:
        tape = ProjectTape(folder, name, **options)
    rules = settings.disabled_rules(item.config)
    try:
        check_rule_ids(rules)
    except ValueError as error:
        raise ValueError(f"looptape_disable: {error}") from None
    tape.disable(*rules)
    return tape


def _arguments(marker: pytest.Mark) -> tuple[Any, dict[str, Any]]:
    options = dict(marker.kwargs)
    names = [*marker.args, *([options.pop("name")] if "name" in options else [])]
    if len(names) > 1:
        raise ValueError("the `cassette` marker takes one name. Add another cassette with `tape.load(name)`.")
    for option in options:
        if option not in _OPTIONS:
            raise ValueError(f"the `cassette` marker has no option {option!r}. {suggest(option, _OPTIONS)}")
    return names[0] if names else None, options


def _nearest(file: Path) -> str:
    offer = suggest(file.name, sorted(other.name for other in file.parent.glob("*.y*ml")))
    return printable(f"\n{offer}") if offer else ""


def _failed(text: str) -> BaseException:
    return pytest.fail.Exception(text, pytrace=False)

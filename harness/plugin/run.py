"""One test's tape, from its marker to its verdict."""

import inspect
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pytest
from msgspec.structs import replace

from harness import LooptapeWarning
from harness.plugin import settings
from harness.plugin.cases import is_drilled
from harness.plugin.flags import with_flags
from harness.plugin.naming import default_name
from harness.plugin.saves import NOTE, shown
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
_RECORD_IT = "Record it with `--tape-record=missing`."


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
        hint = f'{_RECORD_IT} Or write that file, or name another: `@pytest.mark.cassette("name.yaml")`.'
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
        self.spoiled = False
        """Whether pytest has reported anything but a pass."""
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
        excused = tape._allowed | ({"unused-replies"} if phase == "teardown" else set())
        new = [problem for problem in every[self._judged :] if problem.rule not in excused]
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
        failure, passed = None, False
        try:
            failure = None if self.unusable else self.judge("teardown", None)
            passed = self._passed and not self.spoiled
        finally:
            unsaved = self._stop(save=passed)
        if failure := failure or unsaved:
            raise failure from None

    def _stop(self, *, save: bool) -> BaseException | None:
        """Notes what became of the recording. Returns what to raise if it could not be saved."""
        recorder, failure = self.tape._pipeline.recorder, None
        before = _version(recorder.file) if recorder else None
        try:
            self.tape.stop(save=save)
        except (CassetteError, OSError) as error:
            failure = _failed(f"looptape: {error}")
        if recorder:
            name = shown(recorder.file, self._item.config)
            if recorder.rescued:
                self._item.stash[NOTE] = f"not saved: {name}. The recording is at {recorder.rescued}"
            elif save and _version(recorder.file) != before:
                self._item.stash[NOTE] = f"saved {name}"
        return failure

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
    unnamed = marker is not None and name is None
    if unnamed:
        name = default_name(item)
    file = folder / name if isinstance(name, str | os.PathLike) else None
    options = with_flags(item.config, file, {**options, "record": "none"} if is_drilled(item) else options)
    options["ignore"] = [*_entries(options.get("ignore")), *settings.ignored(item.config)]
    options["redact"] = [*_entries(options.get("redact")), *settings.redacted(item.config)]
    try:
        tape = ProjectTape(folder, file or name, **options)
    except MissingCassette as error:
        if file is None or file.exists():
            raise
        if not unnamed:
            raise ValueError(f"{error}{_nearest(file)}\n{_RECORD_IT}") from None
        tape = ProjectTape(folder, tried=file, **{**options, "record": "none"})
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
    upstream = options.get("upstream") or ""
    if not all(isinstance(url, str) for url in (upstream.values() if isinstance(upstream, Mapping) else [upstream])):
        raise ValueError("the marker's `upstream` is a URL, or a mapping from `anthropic` and `openai` to URLs")
    return names[0] if names else None, options


def _entries(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return list(given)
    return [] if given is None else [given]


def _version(file: Path) -> tuple[int, int] | None:
    """It changes when the file is replaced."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _nearest(file: Path) -> str:
    offer = suggest(file.name, sorted(other.name for other in file.parent.glob("*.y*ml")))
    return printable(f"\n{offer}") if offer else ""


def _failed(text: str) -> BaseException:
    return pytest.fail.Exception(text, pytrace=False)

"""Judge one test by its tape, phase by phase, and close the tape."""

import pytest

from looptape.harness import LooptapeWarning
from looptape.harness.plugin import settings
from looptape.harness.plugin.saves import NOTE, shown
from looptape.harness.plugin.tapes import tape_for, tape_in
from looptape.harness.report.failure import short_name, user_lines, warning_text
from looptape.harness.report.transcript import transcript
from looptape.harness.tape import excused_rules, failure_report
from looptape.mock_server import CassetteError, Problem
from looptape.mock_server.for_harness import core_of

__tracebackhide__ = True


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
            self.tape = tape_for(item, folder)
        except ValueError as error:
            self.tape, self.unusable = tape_in(folder), _failed(f"looptape: {error}")

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """What to raise for the problems that are new. None leaves the test's own outcome."""
        tape = self.tape
        if phase == "call":
            core_of(tape).report_unused()
        every = tape.problems
        excused = excused_rules(tape)
        if phase == "teardown":
            excused.add("unused-replies")
        new = [problem for problem in every[self._judged :] if problem.rule not in excused]
        self._judged = len(every)
        failure, promoted = failure_report(tape, new, raised), self._warn(new)
        if failure is None and isinstance(raised, CassetteError):
            failure = "\n".join([f"looptape: {raised}", *user_lines(raised)])
        if failure is None and raised is None:
            failure = promoted
        if failure is None and raised and tape.calls:
            name = short_name(core_of(tape).cassette.name)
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
        recorder, failure = core_of(self.tape).recorder, None
        try:
            self.tape.stop(save=save)
        except (CassetteError, OSError) as error:
            failure = _failed(f"looptape: {error}")
        if recorder:
            name = shown(recorder.file, self._item.config)
            if recorder.rescued:
                self._item.stash[NOTE] = f"not saved: {name}. The recording is at {recorder.rescued}"
            elif recorder.saved:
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


def _failed(text: str) -> BaseException:
    return pytest.fail.Exception(text, pytrace=False)

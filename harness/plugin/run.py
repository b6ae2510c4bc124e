"""Judge one test by its tape, phase by phase, and close the tape."""

from pathlib import Path

import pytest

from looptape.harness import LooptapeWarning
from looptape.harness.plugin import settings
from looptape.harness.plugin.naming import display_path
from looptape.harness.plugin.saves import NOTE, UPDATE
from looptape.harness.plugin.tapes import tape_for, tape_in
from looptape.harness.report.failure import short_name, user_lines, warning_text
from looptape.harness.report.transcript import transcript
from looptape.harness.tape import excused_rules, failure_report
from looptape.mock_server import CassetteError, Problem
from looptape.mock_server.for_harness import Update, core_of

__tracebackhide__ = True

_NO_KEY = "Could not resolve authentication method"
"""What Anthropic's SDK raises at its first call if it was built with no key. Under a tape, it always finds one."""
_BUILT_TOO_EARLY = (
    "looptape: the client has no key, so it was built before the test, or with settings of its own.\n"
    "Fix: You need no real key. Build the client inside the test, or set `looptape_offline = true` in pytest's "
    "configuration."
)


class Run:
    """One test's tape, and how the test has fared so far."""

    def __init__(self, item: pytest.Item) -> None:
        self.unusable: BaseException | None = None
        """What fails the test before it starts, if its marker, its cassette or a setting is wrong."""
        self.had_bad_report = False
        """Whether pytest has reported anything but a pass."""
        self._item = item
        self._judged_count = 0
        self._passed = False
        folder = settings.cassette_folder(item.config)
        try:
            self.tape = tape_for(item, folder)
        except ValueError as error:
            self.tape = tape_in(folder)
            self.unusable = _pytest_failure(f"looptape: {error}")
        core_of(self.tape).on_update = self._note_update

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """Return the exception to raise for the problems that are new in this phase, or None to leave its outcome."""
        tape = self.tape
        if phase == "call":
            core_of(tape).report_unused()
        problems = tape.problems
        excused = excused_rules(tape)
        if phase == "teardown":
            excused.add("unused-replies")
        new = [problem for problem in problems[self._judged_count :] if problem.rule not in excused]
        self._judged_count = len(problems)

        failure = failure_report(tape, new, raised)
        warning_errors = self._warn(new)
        if failure is None and isinstance(raised, CassetteError):
            failure = "\n".join([f"looptape: {raised}", *user_lines(raised)])
        if failure is None and isinstance(raised, TypeError) and _NO_KEY in str(raised):
            failure = "\n".join([_BUILT_TOO_EARLY, f"The code raised TypeError: {_NO_KEY}", *user_lines(raised)])
        if failure is None and raised is None:
            failure = warning_errors
        if failure is None and raised and tape.calls:
            name = short_name(core_of(tape).cassette.name)
            self._item.add_report_section(phase, "looptape", transcript(tape.calls, (), name))

        if failure is not None or raised is not None:
            self._passed = False
        elif phase == "call":
            self._passed = True
        if failure:
            return _pytest_failure(failure)
        return None

    def close(self) -> None:
        """Stop the tape, and save its recording if the test passed.

        Raises for problems from the teardown of other fixtures. Unused replies count only against the test itself.
        """
        failure = None
        passed = False
        try:
            if not self.unusable:
                failure = self.judge("teardown", None)
            passed = self._passed and not self.had_bad_report
        finally:
            save_failure = self._stop(save=passed)
        if failure := failure or save_failure:
            raise failure from None

    def _stop(self, *, save: bool) -> BaseException | None:
        """Stop the tape and note what became of the recording. Returns what to raise if it could not be saved."""
        recorder = core_of(self.tape).recorder
        failure = None
        try:
            self.tape.stop(save=save)
        except (CassetteError, OSError) as error:
            failure = _pytest_failure(f"looptape: {error}")
        if recorder:
            name = display_path(recorder.file, self._item.config)
            if recorder.rescued:
                self._item.stash[NOTE] = f"not saved: {name}. The recording is at {recorder.rescued}"
            elif recorder.saved:
                self._item.stash[NOTE] = f"saved {name}"
        return failure

    def _note_update(self, update: Update) -> None:
        """Keep what was accepted or learned for pytest's summary."""
        update["cassette"] = str(display_path(Path(update["cassette"]), self._item.config))
        self._item.stash[UPDATE] = update

    def _warn(self, problems: list[Problem]) -> str | None:
        """Issue each warning. Returns the text of those that a filter turned into errors."""
        warning_errors = []
        for problem in problems:
            if problem.severity == "warning":
                try:
                    self._item.warn(LooptapeWarning(warning_text(problem)))
                except LooptapeWarning as warning:
                    warning_errors.append(f"LooptapeWarning: {warning}")
        return "\n\n".join(warning_errors) or None


def _pytest_failure(text: str) -> BaseException:
    return pytest.fail.Exception(text, pytrace=False)

"""Judge one test by its tape, phase by phase, and close the tape."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from _looptape_server import CassetteError, Problem
from _looptape_server.recording.saving import Saver
from _looptape_server.recording.summary import Update
from looptape.plugin import settings
from looptape.plugin.naming import display_path
from looptape.plugin.saves import NOTE, UPDATE
from looptape.plugin.shared_cassettes import Turn, other_users, turn_of
from looptape.plugin.tapes import may_record, tape_for, tape_in
from looptape.report.failure import short_name, user_lines, warning_text
from looptape.report.transcript import transcript
from looptape.tape import Tape, failure_report
from looptape.warning import LooptapeWarning

__tracebackhide__ = True

_SHARED = (
    "This test shares its cassette with {test}, which has the say over it in this run. A cassette holds the calls of "
    "one test.\nFix: Give each test its own: `@pytest.mark.cassette`, with no name, does that."
)


class Run:
    """One test's tape, and how the test has fared so far."""

    def __init__(self, item: pytest.Item) -> None:
        self.unusable: BaseException | None = None
        """What fails the test before it starts, if its marker, its cassette or a setting is wrong."""
        self.had_bad_report = False
        """Whether pytest has reported anything but a pass."""
        self.reported: dict[str, list[str]] = {}
        """By phase, the rules whose errors failed it with looptape's own report."""
        self._item = item
        self._judged_count = 0
        self._passed = False
        self._cleanup = ExitStack()
        self._turn = self._wait_for_turn()
        self._recorded_by = self._turn.recorded_by if self._turn else ""
        """The test that shares this one's cassette, and has recorded it in this run."""
        folder = settings.cassette_folder(item.config)
        try:
            self.tape = self._open(folder)
        except ValueError as error:
            self.tape = tape_in(folder)
            self.unusable = _pytest_failure(f"looptape: {error}")
        self.tape.core.on_update = self._note_update

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """Return the exception to raise for the problems that are new in this phase, or None to leave its outcome."""
        tape = self.tape
        if phase == "call":
            tape.core.report_unused()
        problems = tape.problems
        excused = tape.core.excused_rules()
        if phase == "teardown":
            excused.add("unused-replies")
        new = [problem for problem in problems[self._judged_count :] if problem.rule not in excused]
        self._judged_count = len(problems)

        failure = failure_report(tape, new, raised)
        if failure:
            rules = {problem.rule for problem in new if problem.severity == "error"}
            self.reported[phase] = sorted(rules - {"unused-replies"} if raised else rules)
        if failure and self._recorded_by:
            failure += f"\n\n{_SHARED.format(test=self._recorded_by)}"
        warning_errors = self._warn(new)
        if failure is None and isinstance(raised, CassetteError):
            failure = "\n".join([f"looptape: {raised}", *user_lines(raised)])
        if failure is None and raised is None:
            failure = warning_errors
        if failure is None and raised and tape.calls:
            name = short_name(tape.core.cassette.name)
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
            with self._cleanup:
                save_failure = self._stop(save=passed)
        if failure := failure or save_failure:
            raise failure from None

    def _open(self, folder: Path) -> Tape:
        return tape_for(self._item, folder, replay_only=bool(self._recorded_by))

    def _wait_for_turn(self) -> Turn | None:
        """Take the test's turn at its cassette, if it may write one that other tests use too."""
        if not (may_record(self._item) and other_users(self._item)):
            return None
        temporary_folder = self._item.config._tmp_path_factory.getbasetemp()  # type: ignore[attr-defined]
        return self._cleanup.enter_context(turn_of(self._item, temporary_folder))

    def _stop(self, *, save: bool) -> BaseException | None:
        """Stop the tape and note what became of the recording. Returns what to raise if it could not be saved."""
        recorder = self.tape.core.recorder
        failure = None
        try:
            self.tape.stop(save=save)
        except (CassetteError, OSError) as error:
            failure = _pytest_failure(f"looptape: {error}")
        if recorder and save and recorder.saver.refusal:
            failure = _pytest_failure(f"looptape: the recording was not saved: {recorder.saver.refusal}.")
        if recorder and (note := self._note_on(recorder.saver)):
            self._item.stash[NOTE] = note
        if self._turn and save and not self._recorded_by and not failure and not (recorder and recorder.saver.rescued):
            self._turn.note_recorded(self._item)
        return failure

    def _note_on(self, saver: Saver) -> str | None:
        """Return a line for pytest's summary on what became of a recording."""
        name = display_path(saver.file, self._item.config)
        if saver.rescued:
            why = f": {saver.refusal}" if saver.refusal else ""
            return f"not saved: {name}{why}. The recording is at {saver.rescued}"
        if not saver.saved:
            return None
        note = f"saved {name}"
        if self.tape.calls and all(call.status != 200 for call in self.tape.calls):
            note += f"\n  it holds only errors, such as a {self.tape.calls[0].status}. Delete it to record it again"
        if saver.copy:
            note += f"\n  the old one is at {saver.copy}"
        if left_out := [test for test in other_users(self._item) if test not in self._item.session.items]:
            note += f"\n  {left_out[0].nodeid} uses it too, and did not run"
        return note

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

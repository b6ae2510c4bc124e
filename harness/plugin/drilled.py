"""One test's tape under a drill, where the drill's judge gives the verdict."""

from typing import Any

import pytest

from harness.drills import DRILLS, Habits, Outcome
from harness.plugin import settings
from harness.plugin.cases import drill_of
from harness.plugin.project_tape import ProjectTape
from harness.plugin.run import Run
from harness.report import origin, report
from harness.transcript import transcript
from mock_server.wording import clip

__tracebackhide__ = True


class DrilledTape(ProjectTape):
    """The assertions that describe the plain script do not hold for a variant of it."""

    def _waived(self, *arguments: Any, **keywords: Any) -> None:
        pass

    assert_call_count = assert_tool_ids = assert_tool_order = assert_replay_order = assert_token_budget = _waived


class DrilledRun(Run):
    def __init__(self, item: pytest.Item) -> None:
        super().__init__(item)
        self._drill = DRILLS[str(drill_of(item))]
        self._plain = self.tape._pipeline.player.cassette
        if not self.unusable and not self._drill.skipped(self._plain, None):
            tape = DrilledTape(settings.cassette_folder(item.config), disable=self.tape._pipeline.log.disabled)
            self.tape = tape._add(self._drill.cassette(self._plain))

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        return super().judge(phase, raised) if phase == "setup" else None

    def begin(self, habits: Habits | None) -> None:
        """Skips the test if it is known already that the drill does not apply."""
        if verdict := self._drill.skipped(self._plain, habits):
            pytest.skip(f"{self._drill.name}: {verdict.reason}")

    def conclude(self, raised: BaseException | None) -> None:
        tape, drill = self.tape, self._drill
        tape._finish()
        crash = f"raised {type(raised).__name__}: {clip(str(raised), 160)}".removesuffix(": ") if raised else ""
        outcome = Outcome(tape.calls, tape._counted(), crash)
        verdict = drill.verdict(self._plain, outcome)
        if verdict.status == "skipped":
            pytest.skip(f"{drill.name}: {verdict.reason}")
        if verdict.status == "failed":
            invalid = [error for error in outcome.errors if error.rule not in ("unused-replies", "no-reply-left")]
            fix = drill.fix if tape.calls else "Mend what stops the test before its first call."
            if isinstance(raised, AssertionError) and not invalid:
                fix += '\nIf this assertion is about the plain cassette, put it under `if looptape_drill == "plain"`.'
            blocks = [
                f"looptape: drill {drill.name} failed: {verdict.reason}\nFix: {fix}",
                report(invalid, tape.calls) if invalid else transcript(tape.calls, (), ""),
                origin(raised) if raised else "",
            ]
            raise pytest.fail.Exception("\n\n".join(filter(None, blocks)), pytrace=False) from None

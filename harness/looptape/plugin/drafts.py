"""`--tape-draft`: write a script for each test whose cassette is missing."""

from pathlib import Path

import pytest

from looptape.drafting.drafter import Drafter
from looptape.drafting.script import Script
from looptape.plugin import settings
from looptape.plugin.drill_cases import is_drilled
from looptape.plugin.naming import display_path
from looptape.plugin.run import Run
from looptape.plugin.saves import NOTE
from looptape.plugin.tapes import cassette_file, empty_tape_for
from looptape.tape import Tape

__tracebackhide__ = True


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keep one test for each missing cassette. Any other test would run tools."""
    chosen: dict[Path, pytest.Item] = {}
    for item in items:
        try:
            file = cassette_file(item, settings.cassette_folder(config))
        except ValueError as error:
            raise pytest.UsageError(f"{item.nodeid}: {error}") from None
        if file and not file.exists() and not is_drilled(item):
            chosen.setdefault(file, item)
    kept = set(chosen.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = chosen.values()


def pytest_report_collectionfinish(items: list[pytest.Item]) -> list[str]:
    if items:
        return []
    return ["looptape: nothing to draft. Give a test `@pytest.mark.cassette`, for a file that does not exist yet."]


class DraftRun(Run):
    """A test that is run for its draft. It is skipped, since its assertions are about tools that did not run."""

    def _open(self, folder: Path) -> Tape:
        tape = empty_tape_for(self._item, folder)
        self._file = cassette_file(self._item, folder)
        self._drafter = Drafter(tape.core)
        return tape

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        has_errors = any(problem.severity == "error" for problem in self.tape.core.settings.counted(self.tape.problems))
        if phase != "call" or has_errors or not (self._file and self._drafter.asked):
            return super().judge(phase, raised)
        name = display_path(self._file, self._item.config)
        script = Script(self._drafter.asked)
        try:
            script.save(self._file, self.tape.core.state.player.scrubber)
        except OSError as error:
            return pytest.fail.Exception(f"looptape: cannot write {name}: {error.strerror}", pytrace=False)
        self._item.stash[NOTE] = (
            f"drafted {name}\n  {script.tools_that_run()}\n  Run pytest again, with no flag, to play it."
        )
        return pytest.skip.Exception(f"drafted {name}")

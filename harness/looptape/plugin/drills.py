"""The `drills` marker, which repeats a test for the plain cassette and for each drill."""

from collections.abc import Generator
from traceback import extract_tb
from typing import cast

import pytest

from _looptape_server.redaction.messages import without_secrets
from looptape.drills import chosen
from looptape.drills.catalog import DRILLS
from looptape.drills.drill import AgentTraits, Outcome, crash_of
from looptape.drills.runner import add_variant, variant_options
from looptape.plugin import settings
from looptape.plugin.drill_cases import (
    PARAMETER,
    PASSED_BY_RAISING,
    PLAIN,
    drill_of,
    is_deep,
    is_drilled,
    undrilled_id,
)
from looptape.plugin.fixtures import RUN
from looptape.plugin.run import Run
from looptape.plugin.tapes import tape_in
from looptape.report.failure import origin, report
from looptape.report.transcript import transcript

_FAILED: pytest.StashKey[set[str]] = pytest.StashKey()
"""The tests whose plain case failed."""
_TRAITS: pytest.StashKey[dict[str, AgentTraits | None]] = pytest.StashKey()
"""How each test's agent called the model in its plain case."""


class DrilledRun(Run):
    """One test's tape under a drill, where the drill's judge gives the verdict."""

    def __init__(self, item: pytest.Item) -> None:
        super().__init__(item)
        self._drill = DRILLS[str(drill_of(item))]
        self._plain = self.tape.core.cassette
        self._traits = item.config.stash[_TRAITS].get(undrilled_id(item))
        self._properties = item.user_properties
        self._test_name = getattr(item, "originalname", item.name)
        if not self.unusable and not self._drill.skipped(self._plain, None):
            options = variant_options(self.tape.plugin.options)
            self.tape = tape_in(settings.cassette_folder(item.config), **options)
            self.tape.plugin.drilled = True
            add_variant(self.tape, self._drill.cassette(self._plain, self._traits))

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """Judge the setup as for any test. The rest is left to `conclude`."""
        if phase == "setup":
            return super().judge(phase, raised)
        return None

    def begin(self, traits: AgentTraits | None) -> None:
        """Skip the test if it is known already that the drill does not apply."""
        __tracebackhide__ = True
        if verdict := self._drill.skipped(self._plain, traits):
            pytest.skip(f"{self._drill.name}: {verdict.reason}")

    def conclude(self, raised: BaseException | None) -> None:
        """Pass, skip or fail the test, as the drill's judge says."""
        __tracebackhide__ = True
        self.tape.core.report_unused()
        crash = crash_of(raised)
        outcome = Outcome(self.tape.calls, self.tape.counted_problems(), crash)
        verdict = self._drill.verdict(self._plain, outcome, self._traits)
        if verdict.status == "skipped":
            pytest.skip(f"{self._drill.name}: {verdict.reason}")
        if verdict.status == "failed":
            raise pytest.fail.Exception(self._failure_text(verdict.reason, outcome, raised), pytrace=False) from None
        if raised and not self._is_assertion_of_test(raised):
            self._properties.append((PASSED_BY_RAISING, without_secrets(verdict.reason)))

    def _is_assertion_of_test(self, raised: BaseException) -> bool:
        """True if an `assert` in the test's own body failed, which is no crash of the agent."""
        return isinstance(raised, AssertionError) and extract_tb(raised.__traceback__)[-1].name == self._test_name

    def _failure_text(self, reason: str, outcome: Outcome, raised: BaseException | None) -> str:
        """Write the report of a failed drill: the reason, the fix, the calls, and what the test raised."""
        calls = self.tape.calls
        errors = [error for error in outcome.errors if error.rule not in ("unused-replies", "no-reply-left")]
        fix = self._drill.fix
        if not calls:
            fix = "Mend what stops the test before its first call."
        if isinstance(raised, AssertionError) and not errors:
            fix += '\nIf this assertion is about the plain cassette, put it under `if looptape_drill == "plain"`.'

        blocks = [f"looptape: drill {self._drill.name} failed: {reason}\nFix: {fix}"]
        if errors:
            blocks.append(report(errors, calls))
        else:
            blocks.append(transcript(calls))
        if raised:
            blocks.append(origin(raised))
        return "\n\n".join(blocks)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_FAILED] = set()
    config.stash[_TRAITS] = {}


def parametrize(metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
    """Give a test one case for the plain cassette, and one for each drill that its marker chooses."""
    try:
        names = _names(marker, metafunc.config)
    except ValueError as error:
        raise pytest.fail.Exception(f"looptape: {metafunc.definition.name}: {error}", pytrace=False) from None
    if PARAMETER not in metafunc.fixturenames:
        metafunc.fixturenames.append(PARAMETER)
    metafunc.parametrize(PARAMETER, [PLAIN, *names])


def _names(marker: pytest.Mark, config: pytest.Config) -> list[str]:
    """Return the drills or the deep cases that a marker chooses. Raises ValueError if it is malformed."""
    deep = marker.kwargs.get("deep")
    known = ("deep", "skip", "seed", "runs") if deep else ("deep", "skip")
    if unknown := [option for option in marker.kwargs if option not in known]:
        raise ValueError(
            f"the `drills` marker takes names of drills, `deep` and `skip`, and not `{unknown[0]}`. "
            "With `deep=True` it also takes `seed` and `runs`."
        )
    skip = marker.kwargs.get("skip", ())
    if not isinstance(skip, list | tuple):
        raise ValueError(f"`skip` is a list of names, not {skip!r}")
    if not deep:
        skipped = chosen(skip) if skip else []
        return [drill.name for drill in chosen(marker.args) if drill not in skipped]

    from looptape.plugin import deep_drills

    if not config.pluginmanager.is_registered(deep_drills):
        config.pluginmanager.register(deep_drills)
    return deep_drills.names_for(marker, skip)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if is_drilled(item) and undrilled_id(item) in item.config.stash[_FAILED]:
        pytest.skip("the plain cassette fails")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Learn the agent's traits from a plain case, and let the drill's judge decide any other."""
    name = drill_of(item)
    run = item.stash.get(RUN, None)
    if name is None or (run and run.unusable):
        return (yield)
    if run is None:
        pytest.fail('looptape: drills need a cassette. Add `@pytest.mark.cassette("name.yaml")`.', pytrace=False)
    if is_deep(item):
        return (yield)
    if name == PLAIN:
        yield
        item.config.stash[_TRAITS][undrilled_id(item)] = AgentTraits.of(run.tape.calls)
        return None
    drilled = cast(DrilledRun, run)
    raised = None
    drilled.begin(item.config.stash[_TRAITS].get(undrilled_id(item)))
    try:
        yield
    except pytest.exit.Exception:
        raise
    except Exception as error:  # `pytest.fail` raises no `Exception`, so it fails any drill.
        raised = error
    drilled.conclude(raised)
    return None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Remember that a plain case failed, so that its drills are skipped."""
    report = yield
    if drill_of(item) == PLAIN and (report.failed or (report.skipped and hasattr(report, "wasxfail"))):
        item.config.stash[_FAILED].add(undrilled_id(item))
    return report

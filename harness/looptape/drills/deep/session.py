"""Run deep cases for one agent and one cassette, and shrink those that find something."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.model.wording import clip
from looptape.drills.deep.baseline import Baseline
from looptape.drills.deep.cases import Case, case_for, cassette_for, control_of, plain_script, why_not
from looptape.drills.deep.judges import judge
from looptape.drills.deep.trial import DeepVerdict, Trial
from looptape.drills.drill import Outcome
from looptape.drills.side_calls import is_side_call, split

PLAIN_RUNS = 3
"""How often the command plays the plain script: twice before its cases, and once after."""


class Result(Struct, frozen=True):
    """A case with its verdict. One that was skipped before it ran has no run."""

    case: Case
    verdict: DeepVerdict
    run: Outcome | None = None

    @property
    def is_finding(self) -> bool:
        return self.verdict.status in ("failed", "weak")

    @property
    def fix(self) -> str:
        return self.verdict.fix or self.case[-1].drill.fix


class Session:
    """The runs of one agent. Creating it plays the plain script twice, and each case is then played at most once."""

    def __init__(
        self, plain: Cassette, play: Callable[[Cassette], Outcome], *, seed: int = 0, skip: Sequence[str] = ()
    ) -> None:
        self.play = play
        self._plain = plain
        self._seed = seed
        self._skip = skip
        first = play(cassette_for((), plain, ()))
        script, side_replies = split(replace(plain, replies=tuple(plain_script(plain))), first.calls)
        if side_replies:
            self._plain = replace(plain, replies=(*side_replies, *script))
            first = self._play_plain()
        self._plain_runs = [first, self._play_plain()]
        self._baseline = Baseline(plain_script(self._plain), self._plain_runs)
        self._runs: dict[Case, Outcome] = {(): self._plain_runs[0]}

    def case(self, name: str) -> Case:
        return case_for(name, self._baseline.sites, self._seed, self._skip)

    def cassette(self, case: Case) -> Cassette:
        return cassette_for(case, self._plain, self._baseline.sites)

    def plain_failure(self) -> str | None:
        """Describe how the first plain runs failed, if they did."""
        for run in self._plain_runs[:2]:
            errors = [error.message for error in run.errors if error.rule != "unused-replies"]
            if run.crash or errors or not run.calls:
                why = run.crash or next(iter(errors), "no call came")
                return f"the plain cassette fails when it is played again as a script: {clip(why, 160)}"
        return None

    def why_not(self, case: Case) -> str | None:
        """Return the reason to skip a case without running it."""
        if reason := self.plain_failure():
            return reason
        if not case:
            return "there is nothing to combine"
        return next(filter(None, (why_not(mutation, self._baseline.sites) for mutation in case)), None)

    def to_run(self, cases: Iterable[Case]) -> list[Case]:
        """Return the cases that must be played to judge these, with their controls."""
        needed = [one for case in cases if not self.why_not(case) for one in (control_of(case), case)]
        return [case for case in dict.fromkeys(needed) if case not in self._runs]

    def run(self, case: Case) -> Outcome:
        """Play a case, unless it has been played. Several threads may do so, each with other cases."""
        if case not in self._runs:
            self._runs[case] = _without_side_calls(self.play(self.cassette(case)))
        return self._runs[case]

    def play_plain_again(self) -> None:
        """Learn what has changed by itself since the first runs, such as the files that the tools write."""
        self._plain_runs.append(self._play_plain())
        self._baseline = Baseline(plain_script(self._plain), self._plain_runs)

    def _play_plain(self) -> Outcome:
        return _without_side_calls(self.play(cassette_for((), self._plain, ())))

    def judge(self, case: Case, run: Outcome) -> Result:
        """Judge a run of a case. Its control is played if it has not been."""
        run = _without_side_calls(run)
        control = control_of(case)
        trial = Trial(case, run, self.run(() if control == case else control), self._baseline)
        return Result(case, judge(trial), run)

    def result(self, case: Case) -> Result:
        if reason := self.why_not(case):
            return Result(case, DeepVerdict("skipped", reason))
        return self.judge(case, self.run(case))

    def shrink(self, result: Result) -> Result:
        """Return the result of the fewest of a case's mutations that get the same verdict."""
        case = result.case
        if not result.is_finding or len(case) == 1:
            return result
        singles = [(mutation,) for mutation in case]
        all_but_one = [tuple(one for one in case if one != mutation) for mutation in case]
        for smaller in sorted(dict.fromkeys(singles + all_but_one), key=lambda one: one not in self._runs):
            if (other := self.result(smaller)).verdict.status == result.verdict.status:
                return self.shrink(other)
        return result


def _without_side_calls(run: Outcome) -> Outcome:
    return replace(run, calls=[call for call in run.calls if not is_side_call(call)])

"""`looptape drill --deep --report`: the inspector as one file, with the findings and every case."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from _looptape_server import MockServer
from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.secrets import scrubber_for
from _looptape_server.inspector.sessions import calls_session, drills_page, for_page
from _looptape_server.wire.json_values import JsonObject
from looptape.cli.deep_drills import crash_lines, rerun_line, short_reason
from looptape.cli.outputs import write_page
from looptape.cli.terminal import say
from looptape.drills import Outcome
from looptape.drills.deep.page import describe_case, group_cases
from looptape.drills.deep.session import Result
from looptape.drills.runner import variant_options
from looptape.drills.stderr import last_lines

_PLAIN = "plain"


class DrillPage:
    """The page of one drill run, whose plain cassette gave the outcome `plain`."""

    def __init__(self, file: Path, cassette: Cassette, plain: Outcome, options: Mapping[str, Any]) -> None:
        server = MockServer(**variant_options({key: value for key, value in options.items() if key != "allow"}))
        self._scrubber = scrubber_for(cassette.extended(server.core.options))
        self._file = file
        self._plain = plain

    def write_failure(self, reason: str) -> None:
        """Write the page of a run in which no drill was played."""
        texts = {"causes": [{"label": "Cause", "text": reason}], "failure": "\n".join(last_lines(self._plain.stderr))}
        self._write([self._session(self._plain, name=_PLAIN, outcome="failed", **texts)])

    def write_results(self, results: Mapping[str, Result], cassette: str, arguments: Sequence[str]) -> None:
        """Write the page of all cases. `arguments` end the command line that reruns one."""
        sessions = [self._session(self._plain, name=_PLAIN, outcome="passed")]
        for position, (name, result) in enumerate(results.items()):
            case = describe_case(result, _PLAIN, position)
            if result.is_finding:
                case["reason"] = short_reason(result)
                case["remarks"] += crash_lines(result)
                case["rerun"] = rerun_line(result, cassette, arguments)
            sessions.append(self._session(result.run, name=name, outcome=result.verdict.status, drill=case))
        group_cases(sessions)
        self._write(sessions)

    def _session(self, run: Outcome | None, **texts: Any) -> JsonObject:
        """Scrub a run as its own server would have, since that has learned the credentials which it was sent."""
        calls, problems = (run.calls, run.problems) if run else ((), ())
        if "drill" in texts:  # A drill has spare replies.
            problems = [problem for problem in problems if problem.rule != "unused-replies"]
        scrubber = next(filter(None, (call.details.scrubber for call in calls)), self._scrubber)
        return calls_session(calls, problems, scrubber) | dict(for_page(texts, scrubber))

    def _write(self, sessions: list[JsonObject]) -> None:
        write_page(self._file, drills_page(sessions))
        say(f"looptape report: {self._file}", stderr=True)

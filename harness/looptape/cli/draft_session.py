"""Run a program for its draft, save that, and say what to run next."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from _looptape_server import MockServer
from _looptape_server.model.next_steps import ON_OTHER_COMMANDS
from _looptape_server.model.wording import count
from _looptape_server.redaction.messages import remembering_secrets, without_secrets
from _looptape_server.wire.json_values import walk
from looptape.cli.child import SIGNALLED
from looptape.cli.session import errors_of, run_program
from looptape.cli.shared_options import join_words
from looptape.cli.terminal import ERRORS, fail, failing_on_bad_cassette, say
from looptape.drafting.drafter import Drafter
from looptape.drafting.script import Script
from looptape.report.failure import report

_NO_CALL = (
    "the command called no model, so there is nothing to draft. If it waits for its user, give it a turn with --say. "
    "If its client has a base URL of its own, let that come from a variable such as OPENAI_BASE_URL."
)


class _Attempt(Struct, frozen=True):
    server: MockServer
    drafter: Drafter
    status: int

    @property
    def progress(self) -> tuple[bool, bool]:
        """Whether the program ended as it should, and whether it came to offer tools."""
        has_tools = any(asked.request.tools for asked in self.drafter.asked)
        return self.status == 0 or self.drafter.has_stopped, has_tools

    @property
    def has_false_flags(self) -> bool:
        answers = [asked.answer.input for asked in self.drafter.asked if asked.is_served]
        return any(value is False for _, value in walk(answers))


def run_draft(
    file: Path,
    command: Sequence[str],
    *,
    texts: Sequence[str],
    service: Sequence[str],
    allow: Collection[str],
    **options: Any,
) -> int:
    """Return the exit status. `options` are those of a `MockServer`."""

    def attempt(*, flags: bool) -> _Attempt:
        with MockServer(**options) as server:
            server.core.settings = server.core.settings.allowing(*allow)
            server.core.word_hints(ON_OTHER_COMMANDS)
            drafter = Drafter(server.core, flags=flags)
            return _Attempt(server, drafter, run_program(server, command, texts, service))

    with failing_on_bad_cassette(), remembering_secrets():
        best = attempt(flags=False)
        if best.has_false_flags and not all(best.progress) and best.status < SIGNALLED:
            say("looptape: a guardrail may have stopped it. Trying again with `true` in the answers.", stderr=True)
            best = max(best, attempt(flags=True), key=lambda one: one.progress)
        if errors := errors_of(best.server):
            say(report(errors, best.server.calls, ""), stderr=True)
            say(f"looptape: {file} was not written.", stderr=True)
            return ERRORS
        if not best.drafter.asked:
            fail(f"the command exited {best.status} before it called a model." if best.status else _NO_CALL, ERRORS)
        _save(file, best)
    flags = [f"--say={text}" for text in texts] + ([f"--service={join_words(service)}"] if service else [])
    say("Next:")
    for verb in ("run", "drill"):
        say(f"  {shlex.join(['looptape', verb, str(file), *flags, '--', *command])}")
    return 0


def _save(file: Path, attempt: _Attempt) -> None:
    script = Script(attempt.drafter.asked)
    try:
        script.save(file, attempt.server.core.state.player.scrubber)
    except OSError as error:
        fail(f"cannot write {file}: {error.strerror}")
    if attempt.drafter.has_stopped:
        say("A request forced a call of your tool. It was given an error, so that the tool did not run.")
    elif attempt.status:
        say(f"The command exited {attempt.status} on the made-up answers, so you may have to edit them.")
    say(f"Drafted {file} from {count(len(attempt.drafter.asked), 'call')}.", style="bold")
    say(without_secrets(script.tools_that_run()))

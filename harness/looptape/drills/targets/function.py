"""Drill code that runs in this process: see its tools, and take its turns."""

import asyncio
import builtins
import gc
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import msgspec

from looptape.drills.run import Run
from looptape.drills.targets.inside._looptape_probe import Probe, describe, is_own, rewritten
from looptape.drills.trace import Crash, Turn


class Probes:
    """Puts the probe into tools that are loaded already, by giving their functions other code for a while."""

    def __init__(self) -> None:
        self._tools: list[list[str]] = []
        self._swaps: list[tuple[FunctionType, CodeType]] = []
        self._found: set[str] = set()

    @contextmanager
    def reporting_to(self, run: Run) -> Iterator[None]:
        if run.setup.tools != self._tools:
            self._tools = list(run.setup.tools)
            self._swaps = list(self._find_swaps())
        run.trace.tools_found |= self._found
        probe = vars(builtins)["__looptape__"] = Probe(run.tell)
        with ExitStack() as exits:
            exits.callback(setattr, probe, "tell", lambda event: {})  # A closure may outlive the run.
            for function, code in self._swaps:
                exits.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = code
            yield

    def _find_swaps(self) -> Iterator[tuple[FunctionType, CodeType]]:
        names = {function for _, function, _ in self._tools}
        for function in gc.get_objects():
            if type(function) is not FunctionType or str(function.__module__).startswith(("looptape", "_looptape")):
                continue
            code = function.__code__
            if any(one.co_name in names for one in _within(code)) and is_own(code.co_filename):
                with suppress(OSError, SyntaxError):  # It has no source, or that has changed.
                    source = Path(code.co_filename).read_bytes()
                    module, found = rewritten(source, code.co_filename, function.__module__, self._tools)
                    self._found.update(found)
                    twins = {(one.co_name, one.co_firstlineno): one for one in _within(module) if one.co_name in names}
                    yield function, _with_twins(code, twins)


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _with_twins(code: CodeType, twins: dict[tuple[str, int], CodeType]) -> CodeType:
    twin = twins.get((code.co_name, code.co_firstlineno))
    if twin and twin.co_freevars == code.co_freevars:
        return twin
    constants = (_with_twins(one, twins) if isinstance(one, CodeType) else one for one in code.co_consts)
    return code.replace(co_consts=tuple(constants))


class Caller:
    """Stands between a test and its agent for one run. The whole test is one turn, unless it calls `chat`."""

    def __init__(self, run: Run) -> None:
        self.has_chatted = False
        self._run = run
        self._turn = Turn(number=0)
        self._raised: BaseException | None = None
        """The first exception from a turn that the test gave. It is raised once the added turns are over."""
        run.output_size = lambda turn: len(turn.stdout)
        run.begin(self._turn)

    @staticmethod
    def can_interrupt() -> bool:
        return sys.platform != "win32" and threading.current_thread() is threading.main_thread()

    def observe(self, text: str) -> None:
        if not self.has_chatted:
            self._turn.stdout += f"{text}\n"

    def chat(self, send: Callable[[str], Any], texts: Sequence[str]) -> list[Any]:
        self._run.interrupt = lambda turn: signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        answers: list[Any] = []
        for turn in self._turns(texts):
            with self._noting(turn, KeyboardInterrupt), self._interruptible():
                self._keep(send(turn.text), turn, answers)
        return self._outcome(answers)

    async def async_chat(self, send: Callable[[str], Awaitable[Any]], texts: Sequence[str]) -> list[Any]:
        loop = asyncio.get_running_loop()
        answers: list[Any] = []

        def cancel(turn: Turn) -> None:
            loop.call_soon_threadsafe(task.cancel)

        self._run.interrupt = cancel
        for turn in self._turns(texts):
            with self._noting(turn, asyncio.CancelledError):
                task = asyncio.ensure_future(send(turn.text))
                self._keep(await task, turn, answers)
        return self._outcome(answers)

    def end(self, raised: BaseException | None, *, fails_the_test: bool) -> None:
        """Note how the test ended."""
        if raised and raised is not self._raised:
            crash = _crash_of(raised)
            if fails_the_test:
                crash.origin = "test-failed"
            self._run.note_crash(crash)
        self._run.end(self._turn)

    def _turns(self, texts: Sequence[str]) -> Iterator[Turn]:
        if self.has_chatted:
            raise RuntimeError("a test with drills calls `chat` once, with all of its turns")
        self.has_chatted = True
        for turn in self._run.turns(texts):
            if turn.number == 0:
                self._turn.text = turn.text
            elif self._turn.ending == "ended":
                self._turn = turn
                self._run.begin(turn)
            else:
                return
            yield self._turn

    @contextmanager
    def _noting(self, turn: Turn, interrupt: type[BaseException]) -> Iterator[None]:
        """Note what a turn raises, and go on."""
        try:
            yield
        except Exception as error:
            self._run.note_crash(_crash_of(error))
            if not turn.mark:
                self._raised = self._raised or error
        except interrupt:
            if not turn.interruption:
                raise
            if not turn.mark:
                self._raised = self._raised or InterruptedError("a drill interrupted this turn")
        finally:
            self._run.end(turn)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        with ExitStack() as exits:
            if self.can_interrupt() and signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                exits.callback(signal.signal, signal.SIGINT, signal.SIG_IGN)
            yield

    def _keep(self, answer: Any, turn: Turn, answers: list[Any]) -> None:
        turn.stdout += answer if isinstance(answer, str) else repr(answer)
        if not turn.mark:
            answers.append(answer)

    def _outcome(self, answers: list[Any]) -> list[Any]:
        if self._raised:
            raise self._raised
        return answers


def _crash_of(error: BaseException) -> Crash:
    return msgspec.convert(describe(error), Crash)

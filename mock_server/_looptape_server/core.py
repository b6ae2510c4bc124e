"""All that is behind a server, for `MockServer` and for looptape's own harness. None of it is public."""

import atexit
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from urllib.parse import urlsplit
from weakref import WeakSet

from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.load import Cassette, Source, load
from _looptape_server.engine import engine
from _looptape_server.engine.log import Log
from _looptape_server.engine.state import State
from _looptape_server.matching.player import Player
from _looptape_server.model.http import Handler, HttpRequest, HttpResponse, Relay
from _looptape_server.model.next_steps import NextSteps
from _looptape_server.model.problem import Problem, as_unanswerable
from _looptape_server.model.wording import suggest
from _looptape_server.net.access import CONTROL, AccessPolicy, own_refusal
from _looptape_server.net.control import control
from _looptape_server.net.forks import fork_safe_lock
from _looptape_server.net.listener import Listener
from _looptape_server.net.termination import interrupt_on_termination, restore_termination
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.recording.recorder import Recorder
from _looptape_server.recording.rewriting import Accepter, Learner, Rewriter
from _looptape_server.recording.summary import Update, print_summary, update_by
from _looptape_server.redaction.messages import hiding
from _looptape_server.settings import Settings

RECORD_MODES = ("none", "missing", "changed", "all", "accept", "learn")


class Core:
    """Holds a server's state and its listener, and passes each request from one to the other."""

    def __init__(self, cassette: Source | Cassette | None, record: str, options: Cassette, settings: Settings) -> None:
        """`options` are the keys of a cassette that were given in code, which outrank those of every cassette."""
        self.options = options
        self.lock = fork_safe_lock()
        self.access = AccessPolicy()
        self.url = ""
        self.on_update: Callable[[Update], None] = print_summary
        """Is told what `accept` or `learn` did, when the server stops after a good run."""
        self.mode, loaded = _open(cassette, record)
        self.state = State(loaded.extended(options), Log(settings), self.lock)
        self._file = Path(cassette).absolute() if isinstance(cassette, str | os.PathLike) else None
        self._listener: Listener | None = None
        self._has_ended = False
        self._pid: int | None = None
        self._while_running = ExitStack()

    @property
    def is_running(self) -> bool:
        return self._listener is not None

    @property
    def is_inherited(self) -> bool:
        """True in a child that was forked while the server ran. The parent answers the calls, and this is a copy."""
        return self._pid not in (None, os.getpid())

    def check_process(self) -> None:
        """Raise if this is a forked child's copy, which sees no calls and whose replies are never served."""
        if self.is_inherited:
            raise RuntimeError(
                "this server was started before a fork, and only the parent process has its calls and replies. "
                "Use it there, or start one in the child: for a forked test, in a fixture of function scope."
            )

    @property
    def cassette(self) -> Cassette:
        return self.state.player.cassette

    @property
    def recorder(self) -> Recorder | None:
        return self.state.recorder

    @property
    def settings(self) -> Settings:
        return self.state.log.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.state.log.settings = settings

    def excused_rules(self) -> set[str]:
        """Return the rules that do not fail the run, as it has gone so far."""
        return self.settings.excused(list(self.state.log.problems))

    def word_hints(self, steps: NextSteps) -> None:
        """Have hints name these steps, which work where the user is."""
        self.state.player.next_steps = steps

    def hiding_secrets(self) -> AbstractContextManager[None]:
        """Keep this server's secrets out of every message within the block, as they are while it runs."""
        self.state.player.scrubber.learn_environment(os.environ)
        return hiding(lambda: self.state.player.scrubber)

    def record_from(
        self, upstream: str | Mapping[str, str] | None, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        """Set the recorder up, if the mode records. `environment` gives the variables that hold the real keys."""
        self.state.player.scrubber.learn_environment(environment())
        if self.mode != "none" and self._file:
            destination = Destination(upstream, environment())
            if self.mode in ("all", "changed") and not self.options.provider and (name := destination.provider):
                self.state.player.extend(Cassette(provider=name))
            self.state.recorder = _recorder_for(self.mode, self._file, destination, self.state.player)

    def start(self, handler: Handler, host: str = "127.0.0.1", port: int = 0) -> None:
        if self._listener is None:
            self._listener = Listener(handler, host, port, self.may_block)
            self.url = self._listener.url
            self._pid = os.getpid()
            _RUNNING.add(self)
            self._while_running.enter_context(self.hiding_secrets())
            if self.recorder and self.recorder.relays:
                interrupt_on_termination()

    def stop(self, *, save: bool) -> None:
        listener, self._listener = self._listener, None
        _RUNNING.discard(self)
        if listener and not self.is_inherited:
            self._pid = None
            with self._while_running:
                listener.close()
                self.report_unused()
            if self.state.recorder:
                self._close_recorder(self.state.recorder, save=save)

    def _close_recorder(self, recorder: Recorder, *, save: bool) -> None:
        try:
            recorder.close(keep=save)
        finally:
            if not open_recorders():
                restore_termination()
        if save and isinstance(recorder, Rewriter) and not recorder.broken:
            self.on_update(update_by(recorder))

    def may_block(self) -> bool:
        """True if a request may run a function of the user's or a director, which can take any time."""
        return self.state.player.has_functions or self.state.director is not None

    def add(self, more: Cassette) -> None:
        """Add replies to the cassette that is being played."""
        self.check_process()
        with self.lock:
            self.state.player.extend(more)

    def restart(self, cassette: Cassette | None) -> None:
        """Empty the log, and play the given cassette, or else the same one, from the top."""
        old = self.state
        cassette = cassette.extended(self.options) if cassette else old.player.cassette
        self.state = State(cassette, old.log.emptied(), self.lock)
        self.state.pacing = old.pacing
        self.state.player.default_play = old.player.default_play
        self.word_hints(old.player.next_steps)

    def report(self, problem: Problem) -> bool:
        """Log a problem that was found outside the server. False if its rule is disabled."""
        with self.lock:
            self.state.log.report(problem)
        return problem.rule not in self.settings.disabled

    def report_unused(self) -> None:
        """Report the replies that no call took, and any overflow that ended the run, once. A new recording has none."""
        with self.lock:
            replaced = self.state.recorder and self.state.recorder.relays
            if not self._has_ended:
                self.state.player.scrubber.learn_environment(os.environ)
                unused = None if replaced else self.state.player.unused_problem()
                self.state.log.report_overflow(cut_run_short=bool(unused))
                if unused:
                    self.state.log.report(unused)
            self._has_ended = True

    def handle(self, request: HttpRequest) -> HttpResponse | Relay:
        """Answer any request to the server."""
        try:
            response = self.access.check(request) or self._route(request)
        except Exception as error:
            problem = as_unanswerable(error).problem
            self.report(problem)
            return own_refusal(400, problem.message)
        return self.access.add_cors_headers(request, response) if isinstance(response, HttpResponse) else response

    def _route(self, request: HttpRequest) -> HttpResponse | Relay:
        if request.path.startswith(CONTROL):
            with self.lock:
                return control(request, self.state, self.restart)
        if request.method == "GET" and request.path == "/":  # Someone has opened it in a browser.
            return HttpResponse(307, {"location": f"{CONTROL}/"}, [])
        if request.method == "GET" and request.path == "/favicon.ico":
            return HttpResponse(204, {}, [])
        return engine.handle(self.state, request)


_RUNNING: WeakSet[Core] = WeakSet()


@atexit.register
def _rescue_recordings() -> None:
    """Keep what was paid for by a server that nobody has stopped."""
    for core in list(_RUNNING):
        if core.recorder:
            core.stop(save=False)


def listening_ports() -> set[int | None]:
    """Return the ports of all the servers that are running in this process."""
    return {urlsplit(core.url).port for core in list(_RUNNING)}


def open_recorders() -> set[Recorder]:
    """Return the recorders of all the servers that are running in this process."""
    return {core.recorder for core in list(_RUNNING) if core.recorder and not core.is_inherited}


def _recorder_for(mode: str, file: Path, destination: Destination, player: Player) -> Recorder:
    if mode == "accept":
        return Accepter(file, destination, player)
    if mode == "learn":
        return Learner(file, destination, player)
    return LiveRecorder(file, destination, player, afresh=mode == "all")


def _open(cassette: Source | Cassette | None, record: str) -> tuple[str, Cassette]:
    """Return the mode that `record` comes to for this cassette, and what to play meanwhile."""
    if record not in RECORD_MODES:
        raise ValueError(f"unknown record mode {record!r}. {suggest(str(record), RECORD_MODES)}")
    if not isinstance(cassette, str | os.PathLike):
        if record != "none":
            raise ValueError("recording needs the path of a cassette to save to")
        return record, Cassette() if cassette is None else load(cassette)
    if record == "learn":
        loaded = load(cassette)
        return record if loaded.is_recording else "none", loaded  # A script has no requests to learn from.
    if record in ("none", "accept"):
        return record, load(cassette)
    if record != "all" and Path(cassette).exists():
        return "none" if record == "missing" else record, load(cassette)
    try:
        return "all", replace(load(cassette), replies=(), exchanges=())  # Its settings stay.
    except CassetteError:
        return "all", Cassette()

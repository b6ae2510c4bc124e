"""The server as a program uses it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

from msgspec.structs import replace

from mock_server.call import Call, Request
from mock_server.cassette.document import CassetteError, Document
from mock_server.cassette.load import Cassette, Source, from_document, load, options
from mock_server.catalog import check_rule_ids
from mock_server.control import control
from mock_server.edges.listener import Listener
from mock_server.gate import CONTROL, Gate, refusal
from mock_server.log import Log
from mock_server.messages import Answer, Incoming, Relay
from mock_server.pipeline import Pipeline
from mock_server.problem import Problem, internal_error
from mock_server.recording.destination import Destination
from mock_server.recording.recorder import Recorder
from mock_server.wording import suggest

RECORD_MODES = ("none", "missing", "changed", "all", "accept")

Self = TypeVar("Self", bound="MockServer")


class MockServer:
    """Answers Anthropic's and OpenAI's SDKs from a cassette, on a free loopback port.

    It reports problems and raises none. A cassette that cannot be used raises `CassetteError` here.
    `play` and `match` replace the cassette's own; `ignore` and `redact` add to its lists.
    """

    def __init__(
        self,
        cassette: Source | None = None,
        *,
        record: str = "none",
        upstream: str | Mapping[str, str] | None = None,
        play: str | None = None,
        match: str | None = None,
        ignore: Iterable[Mapping[str, str]] = (),
        redact: Iterable[str] = (),
        disable: Iterable[str] = (),
    ) -> None:
        self._options = options(play=play, match=match, ignore=_listed(ignore), redact=_listed(redact))
        mode, loaded = _opening(cassette, record)
        self._lock = threading.RLock()
        self._gate = Gate()
        self._pipeline = pipeline = Pipeline(self._prepared(loaded), self._new_log(), self._lock)
        if mode != "none" and isinstance(cassette, str | os.PathLike):
            destination = Destination(upstream, self._keys())
            file = Path(cassette).absolute()
            pipeline.recorder = Recorder(file, mode, destination, pipeline.player, pipeline.lock, loaded.settings)
        self._listener: Listener | None = None
        self._url = ""
        self._finished = False
        self.disable(*_listed(disable))

    @property
    def url(self) -> str:
        """Anthropic's base URL. OpenAI's is this with `/v1` added."""
        if not self._url:
            raise RuntimeError("the server has no URL before it starts: use `with`, or call start()")
        return self._url

    @property
    def requests(self) -> list[Request]:
        """Every request, in order."""
        return list(self._pipeline.log.requests)

    @property
    def calls(self) -> list[Call]:
        """The requests to a model, refused ones and retries included."""
        return self._pipeline.log.calls

    @property
    def problems(self) -> list[Problem]:
        """Every problem so far. Unused replies are known once the server has stopped."""
        return list(self._pipeline.log.problems)

    def load(self: Self, cassette: Source) -> Self:
        """Add the replies of a cassette."""
        return self._add(load(cassette).extended(self._options))

    def reply(self: Self, reply: str | Mapping[str, Any] | Callable[[Call], Any] | None = None, /, **keys: Any) -> Self:
        """Add one reply: text, the keys of the YAML, or a function from a call to either."""
        given = {} if reply is None else reply if isinstance(reply, Mapping) else {_key_for(reply): reply}
        name = f"reply {len(self._pipeline.player.cassette.replies) + 1}"
        return self._add(from_document(Document([{**given, **keys}], name, single=True)))

    def disable(self, *rules: str) -> None:
        """Turn these rules off: a request that breaks them is answered."""
        check_rule_ids(rules)
        self._pipeline.log.disabled.update(rules)

    def start(self: Self) -> Self:
        if self._listener is None:
            self._listener = self._listen()
            self._url = self._listener.url
        return self

    def stop(self, *, save: bool = True) -> None:
        """With `save=False`, a recording does not replace the cassette."""
        listener, self._listener = self._listener, None
        if listener:
            listener.close()
            self._finish()
            if self._pipeline.recorder:
                self._pipeline.recorder.close(keep=save)

    def __enter__(self: Self) -> Self:
        return self.start()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.stop(save=error is None)

    def _keys(self) -> Mapping[str, str]:
        """Where the real keys are."""
        return os.environ

    def _new_log(self) -> Log:
        return Log()

    def _listen(self) -> Listener:
        return Listener(self._handle)

    def _handle(self, incoming: Incoming) -> Answer | Relay:
        try:
            answer = self._gate.stop(incoming) or self._route(incoming)
        except Exception as error:
            problem = internal_error(error).problem
            self._pipeline.log.report(problem)
            return refusal(400, problem.message)
        return self._gate.share(incoming, answer) if isinstance(answer, Answer) else answer

    def _route(self, incoming: Incoming) -> Answer | Relay:
        if incoming.path.startswith(CONTROL):
            with self._lock:
                return control(incoming, self._pipeline, self._restart)
        if incoming.method == "GET" and incoming.path in ("/", "/favicon.ico"):  # someone has opened it in a browser
            return Answer(307, {"location": f"{CONTROL}/"}, []) if incoming.path == "/" else Answer(204, {}, [])
        return self._pipeline.handle(incoming)

    def _restart(self, cassette: Cassette | None) -> None:
        old = self._pipeline
        new = Pipeline(self._prepared(cassette) if cassette else old.player.cassette, self._new_log(), self._lock)
        new.log.disabled, new.pacing = old.log.disabled, old.pacing
        self._pipeline = new

    def _prepared(self, cassette: Cassette) -> Cassette:
        return cassette.extended(self._options)

    def _add(self: Self, more: Cassette) -> Self:
        with self._lock:
            self._pipeline.player.extend(more)
        return self

    def _finish(self) -> None:
        """Report what can only be known at the end."""
        with self._lock:
            replaces = self._pipeline.recorder and self._pipeline.recorder.relays
            if not self._finished and not replaces and (unused := self._pipeline.player.unused_problem()):
                self._pipeline.log.report(unused)
            self._finished = True


def start(cassette: Source | None = None, **options: Any) -> MockServer:
    """A `MockServer` that has started. Call its `stop()` when you are done."""
    return MockServer(cassette, **options).start()


def _opening(cassette: Source | None, record: str) -> tuple[str, Cassette]:
    """What `record` comes to for this cassette, and what to play meanwhile."""
    if record not in RECORD_MODES:
        raise ValueError(f"unknown record mode {record!r}. {suggest(str(record), RECORD_MODES)}")
    if not isinstance(cassette, str | os.PathLike):
        if record != "none":
            raise ValueError("recording needs the path of a cassette to save to")
        return record, Cassette() if cassette is None else load(cassette)
    if record in ("none", "accept") or (record != "all" and Path(cassette).exists()):
        return "none" if record == "missing" else record, load(cassette)
    try:
        return "all", replace(load(cassette), replies=(), exchanges=())  # its settings stay
    except CassetteError:
        return "all", Cassette()


def _key_for(reply: object) -> str:
    return "content" if callable(reply) else "text"


def _listed(given: Iterable[Any]) -> list[Any]:
    return [given] if isinstance(given, str | Mapping) else list(given)

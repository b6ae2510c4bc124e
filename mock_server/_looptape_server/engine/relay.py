"""Prepare a request for the upstream of a recording, and collect its response as it arrives."""

import re
from collections.abc import Callable

from _looptape_server.engine.state import State
from _looptape_server.engine.waiting import timeless_retry_after
from _looptape_server.model.http import HttpResponse, Relay, UpstreamResponse
from _looptape_server.model.problem import Unanswerable, as_unanswerable, own_problem
from _looptape_server.providers.registry import Route, refusal
from _looptape_server.recording.destination import Destination
from _looptape_server.recording.recorder import Recorder

_KEPT_HEADERS = re.compile(r"(x-)?request-id|retry-after(-ms)?|x-should-retry|content-disposition|x-ratelimit-[a-z-]+")

_FRAMING_HEADERS = ("connection", "content-encoding", "content-length", "transfer-encoding")

OnResponse = Callable[[UpstreamResponse], None]
OnFailure = Callable[[Unanswerable], HttpResponse]


def relay(state: State, recorder: Recorder, route: Route, on_response: OnResponse, on_failure: OnFailure) -> Relay:
    """Return what `net.upstream` has to send. One of the two callbacks is then called, once, under the lock."""
    try:
        url, headers = recorder.destination.outgoing(route)
    except Unanswerable:
        recorder.note_failure()
        raise
    state.player.scrubber.learn(headers.items())  # An error may quote what the recorder has signed with.
    collector = _Collector(state, recorder, route, on_response, on_failure)
    return Relay(url, route.request.method, headers, route.request.body, collector)


def pass_through(destination: Destination, route: Route) -> Relay:
    """Return a request to send on as it is, with nothing recorded. Raises `Unanswerable` if it may go nowhere."""
    url, headers = destination.outgoing(route)
    return Relay(url, route.request.method, headers, route.request.body, _Bystander(route))


class _Bystander:
    """The `UpstreamObserver` that passes a response on as it arrives, and keeps nothing."""

    finished = False
    streamed = True

    def __init__(self, route: Route) -> None:
        self._route = route

    def begin(self, status: int, headers: list[tuple[str, str]], seconds: float) -> dict[str, str]:
        return {name: value for name, value in headers if name.lower() not in _FRAMING_HEADERS}

    def feed(self, data: bytes, seconds: float) -> None:
        pass

    def finish(self, seconds: float) -> bytes:
        return b""

    def fail(self, why: str) -> HttpResponse:
        return refusal(own_problem("upstream-failed", why, "Check the network."), self._route.request)


class _Collector:
    """The `UpstreamObserver` that puts one response together."""

    def __init__(
        self, state: State, recorder: Recorder, route: Route, on_response: OnResponse, on_failure: OnFailure
    ) -> None:
        self.finished = False
        self.streamed = False
        self._lock = state.lock
        self._scrubber = state.player.scrubber
        self._recorder = recorder
        self._route = route
        self._on_response = on_response
        self._on_failure = on_failure
        self._codec = route.codec
        self._reader = self._codec.reader()
        self._response = UpstreamResponse()
        self._chunks: list[bytes] = []

    def begin(self, status: int, headers: list[tuple[str, str]], seconds: float) -> dict[str, str]:
        with self._lock:
            self._scrubber.learn(headers)
        given = {name.lower(): value for name, value in headers if value.isascii() and value.isprintable()}
        if "retry-after" in given:
            given["retry-after"] = timeless_retry_after(given)
        kept = sorted(filter(self._is_kept, given))
        response = self._response
        response.status = status
        response.seconds = (round(seconds, 2), 0)
        response.content_type = given.get("content-type", "application/json")
        response.headers = {name: self._scrubber.text(given[name]) for name in kept}
        self.streamed = _media_type(response.content_type) == _media_type(self._codec.content_type)
        if self.streamed and status == 200:
            response.events = self._reader.events
        return {name: value for name, value in given.items() if name in kept or self._is_passed_on(name)}

    def feed(self, data: bytes, seconds: float) -> None:
        self._chunks.append(data)
        if self._response.events is None:
            return
        self._reader.feed(data)
        api, events = self._route.api, self._reader.events
        if api and events and api.ends_stream(events[-1]):  # The client may move on at this event, so log it first.
            self.finish(seconds)

    def finish(self, seconds: float) -> bytes:
        response = self._response
        if not self.finished:
            self.finished = True
            response.body = self._route.provider.localize(b"".join(self._chunks))
            first_byte = response.seconds[0]
            response.seconds = (first_byte, round(max(0, seconds - first_byte), 2))
            with self._lock:
                try:
                    self._on_response(response)
                except Exception as error:
                    self._fail(as_unanswerable(error))
        return response.body

    def fail(self, why: str) -> HttpResponse:
        self.finished = True
        hint = "Check the upstream and the network, and record again."
        with self._lock:
            return self._fail(Unanswerable("upstream-failed", self._scrubber.text(why), hint))

    def _fail(self, error: Unanswerable) -> HttpResponse:
        self._recorder.note_failure()
        return self._on_failure(error)

    def _is_kept(self, header: str) -> bool:
        provider = self._route.host
        if header in (provider.request_id_header, provider.poll_header):
            return True
        return bool(_KEPT_HEADERS.fullmatch(header) or re.fullmatch(provider.kept_headers, header))

    def _is_passed_on(self, header: str) -> bool:
        return header == "content-type" or bool(re.fullmatch(self._route.host.passed_headers, header))


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()

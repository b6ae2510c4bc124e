"""A call's way through the server."""

from msgspec.structs import replace

from _looptape_server.auto.answers import automatic_answer
from _looptape_server.checks.owed_results import agent_of, note_results
from _looptape_server.checks.rules import Violation
from _looptape_server.engine.background import acknowledgement, find_without_polled_output
from _looptape_server.engine.judge import Judge, Refused
from _looptape_server.engine.relay import relay
from _looptape_server.engine.reply_function import call_reply_function
from _looptape_server.engine.respond import BuiltResponse, Responder, apply_fault
from _looptape_server.engine.state import Director, State
from _looptape_server.engine.waiting import skip_waits
from _looptape_server.engine.websocket import note_recovery
from _looptape_server.history.call import CallDetails, new_results
from _looptape_server.history.places import Place
from _looptape_server.matching.player import Match
from _looptape_server.model.conversation import Conversation, RequestContext, StoredHistory
from _looptape_server.model.http import HttpResponse, Relay, UpstreamResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.problem import Unanswerable, as_unanswerable, own_problem
from _looptape_server.model.references import resolve_reply
from _looptape_server.model.reply import STREAM_OPTIONS, ApiError, Reply
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import Route
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.recording.recorder import Recorder
from _looptape_server.usage import tokens
from _looptape_server.usage.prompt_cache import Previous, compare
from _looptape_server.wire.forms import SPLIT_BYTES, SSE_FORMS, split_bytes
from _looptape_server.wire.json_values import JsonObject, decode_or, encode, has_half_surrogate, without
from _looptape_server.wire.sse import ServerSentEvents

_PARSED_SIZE = 3
"""How many times its bytes JSON takes once it is parsed."""
_STORED_ITEM_SIZE = 1000
_MAX_STREAM_SIZE = 40_000
_SECONDS_BETWEEN_PIECES = 0.001
"""Without a pause, a client would read the pieces of a split frame as one."""


class ModelCall:
    """One call to a model, from its arrival until it has its response. It is in the log from the start."""

    def __init__(self, state: State, route: Route, api: Api) -> None:
        self._state = state
        self._log = state.log
        self._route = route
        self._api = api
        headers = route.request.headers
        context = RequestContext(headers, state.log.memory, retry=api.provider.retry_count(headers))
        if socket := route.request.socket:
            context = replace(context, over_socket=True, held=socket.held)
        number = state.log.call_count + 1
        self._details = CallDetails(api, context, Place(number, number))
        self._call = state.log.add_call(route.request, self._details)
        self._new_bytes = 0
        self._judge = Judge(state, self._call)
        self._request_id = api.provider.request_id(Ids(str(number)))

    def run(self, *, in_batch: bool = False) -> HttpResponse | Relay:
        """Read the request and answer it. Whatever goes wrong becomes an error response."""
        if in_batch:
            self._details.context = replace(self._details.context, in_batch=True)
        try:
            return self._answer(self._read(), None if in_batch else self._state.recorder)
        except Refused as refusal:
            self._judge.report_refusal(refusal.problem)
            return self._finish(self._api.provider.error_response(self._request_id, refusal.error))
        except Exception as error:
            return self._fail(as_unanswerable(error))

    def _answer(self, conversation: Conversation, recorder: Recorder | None) -> HttpResponse | Relay:
        """Match the request, check it, and respond from the cassette or from the upstream."""
        player, judge, place = self._state.player, self._judge, self._details.place
        violations = self._api.rules.violations(conversation, self._log.settings.disabled)
        if self._state.director:
            return self._answer_as_directed(self._state.director, conversation, violations)
        match = player.find(conversation, place) or find_without_polled_output(player, self._api, conversation, place)

        upstream = recorder if isinstance(recorder, LiveRecorder) and recorder.goes_upstream(match) else None
        if isinstance(recorder, LiveRecorder):
            recorder.note_route(self._route)
        provider_answers = bool(upstream or (match and match.matched and match.reply.recorded))
        if not judge.refusal(violations):
            size = len(self._route.request.body)
            if too_long := judge.overflow_error(conversation, size, provider_answers=provider_answers):
                return self._finish(self._api.provider.error_response(self._request_id, too_long))
        if upstream:
            return self._relay(upstream, conversation, violations)
        if (prewarm := self._prewarm(conversation.body)) and not self._has_recorded_prewarm():
            judge.check_rules(conversation, violations, None)
            return self._finish(self._respond(conversation, prewarm, Ids(f"prewarm/{self._call.number}"), False))
        if recorder and match is None:
            match = recorder.rematch(conversation)

        judge.check_rules(conversation, violations, match)
        if match is None:
            raise player.miss(conversation)
        response = self._respond(conversation, *self._take(conversation, match))
        self._details.position = match.position
        player.served(match, place)
        if recorder:
            recorder.keep_reply(match, conversation)
        return self._finish(response)

    def _answer_as_directed(
        self, director: Director, conversation: Conversation, violations: list[Violation]
    ) -> HttpResponse:
        self._judge.check_rules(conversation, violations, None)
        size = len(self._route.request.body)
        if too_long := self._judge.overflow_error(conversation, size, provider_answers=False):
            return self._finish(self._api.provider.error_response(self._request_id, too_long))
        if (reply := self._prewarm(conversation.body)) is None:
            with self._state.unlocked():
                reply = director(self._call, conversation)
        return self._finish(self._respond(conversation, reply, Ids(reply.seed(self._call.number)), False))

    def _prewarm(self, request: JsonObject) -> Reply | None:
        return self._api.caching.prewarm(request) if self._api.caching else None

    def _has_recorded_prewarm(self) -> bool:
        """Whether the cassette holds the provider's own answers to prewarms, which then replay like any other."""
        return any(one.request and self._prewarm(one.request.settings) for one in self._state.player.cassette.replies)

    # Reading

    def _read(self) -> Conversation:
        """Read what is new in the request, with the stored history that it names, and find the call its place."""
        state, details = self._state, self._details
        self._check_size()
        details.json = self._parse() | self._route.url_fields
        state.player.scrubber.learn_fields(without(details.json, self._api.history_key))
        if stored_history := self._api.stored_history(details.json, self._log.memory):
            details.context = replace(details.context, stored_history=stored_history)
        conversation = details.conversation(state.readings)
        self._call.stream = conversation.stream
        details.place = state.places.place(self._call.number, conversation)
        details.model = conversation.model
        details.tool_choice = conversation.tool_choice
        details.new_results = new_results(conversation)
        note_results(conversation)
        return conversation

    def _check_size(self) -> None:
        api, request = self._api, self._route.request
        is_limited = api.too_large_rule not in self._log.settings.disabled
        if request.oversized or (is_limited and len(request.body) > api.max_body):
            message = f"the request is over {api.max_body // 2**20} MiB"
            problem = own_problem(api.too_large_rule, message, "Shorten the history, or send large files by reference.")
            raise Refused(problem, api.complete_error(ApiError(413), ""))

    def _parse(self) -> JsonObject:
        data = self._route.native.body
        try:
            body = self._state.bodies.decode(data, self._api.history_key)
            if not isinstance(body.json, dict):
                raise ValueError("expected an object")
        except ValueError as error:
            complaint = str(error)
            hint = "Send one JSON object."
            if has_half_surrogate(data):
                complaint = "no low surrogate in string"
                hint = "A text was cut in the middle of a character, such as an emoji. Cut between code points."
            problem = own_problem("invalid-json", f"the body cannot be read: {complaint}", hint)
            raise Refused(problem, ApiError(400, self._api.provider.invalid_json(complaint))) from None
        self._new_bytes = body.new_bytes
        sent = self._route.request.body
        # A cloud's request has been rewritten, but its history is the same bytes if the client wrote them compactly.
        self._call.share_body(body if data is sent else self._state.bodies.decode(sent, self._api.history_key))
        return body.json

    # Responding with a reply

    def _respond(self, conversation: Conversation, reply: Reply, ids: Ids, as_recorded: bool) -> HttpResponse:
        """Build a reply's response, encode that, and log what was served."""
        if not reply.error and (reply.recorded is None or reply.recorded.status == 200):
            self._pass_through_cache(conversation)
        responder = Responder(self._api, self._route, conversation, self._request_id, self._details.simulated_cache)
        built = responder.build(reply, ids, as_recorded=as_recorded)
        if reply.stream:
            built = responder.in_forms(built, reply.stream)
        whole = built.json
        if queued := acknowledgement(self._api, conversation, reply, whole):
            built.json = queued
        self._call.response = built.json

        response = self._encode(reply, built, responder)

        self._details.scrubber = self._state.player.scrubber
        self._details.reply = reply
        self._details.estimated = built.estimated
        if queued:
            self._log_queued(conversation, reply, queued, whole)
        else:
            self._log_served(conversation, reply, built, response)
        return response

    def _take(self, conversation: Conversation, match: Match) -> tuple[Reply, Ids, bool]:
        """Use a reply up. Returns what it says for this call, its ids, and whether a recording keeps its own."""
        reply = match.reply
        self._judge.check_expectations(reply, conversation)
        use = self._state.player.take(match)
        if reply.function:
            with self._state.unlocked():
                reply = call_reply_function(reply, self._call)
        ids = Ids(reply.seed(use, match.position))  # From the script as written, so the same on every run.
        reply = resolve_reply(reply, conversation)
        if reply.is_auto:
            reply = replace(reply, parts=(automatic_answer(conversation),))
        elif not match.matched:
            self._judge.check_script_fit(reply, conversation)
        return reply, ids, match.matched or use == 0

    def _pass_through_cache(self, conversation: Conversation) -> None:
        """Note what the simulated cache does with a call that the model answers."""
        details = self._details
        details.answered = True
        prompt = self._api.caching.prompt(conversation) if self._api.caching else None
        if prompt is None:
            return
        use = self._state.prompt_cache.use(prompt, tokens.input_tokens(conversation), self._log.cap)
        before = self._log.call(details.place.follows)
        if before and before.details.simulated_cache and _is_comparable(before.details, details):
            previous = Previous(before.number, before.details.simulated_cache, before.details.prompt)
            use, problem = compare(previous, prompt, use)
            if problem:
                self._log.report(problem, self._call)
        details.simulated_cache = use

    def _encode(self, reply: Reply, built: BuiltResponse, responder: Responder) -> HttpResponse:
        """Turn a response into bytes, with the reply's fault, its stream's spelling and its timing."""
        response = apply_fault(reply.fault, built, responder) if reply.fault else responder.encode(built)
        is_sse = response.streamed and isinstance(responder.codec, ServerSentEvents)
        if is_sse and self._api.capabilities.respells_events:
            for name in reply.stream:
                if name in SSE_FORMS:
                    response.chunks = list(map(SSE_FORMS[name], response.chunks))
        self._set_timing(response, reply)
        was_retried = reply.recorded is not None and self._call.retry + 1 < reply.times
        skip_waits(self._api.provider, response, was_retried=was_retried)
        return response

    def _set_timing(self, response: HttpResponse, reply: Reply) -> None:
        response.delay = reply.delay
        if reply.pace:
            response.duration = self._call.usage.output_tokens / reply.pace
        elif self._state.pacing:
            self._state.pacing(response, reply, self._call)
        if response.streamed and SPLIT_BYTES in reply.stream and not self._route.request.socket:
            response.chunks = split_bytes(response.chunks)
            response.duration = max(response.duration, len(response.chunks) * _SECONDS_BETWEEN_PIECES)

    def _log_served(
        self, conversation: Conversation, reply: Reply, built: BuiltResponse, response: HttpResponse
    ) -> None:
        if response.status == 200 and built.json and reply.arrives:
            served = self._remember(conversation, built.json, upstream=False)
            self._state.places.note_reply(self._details.place, conversation, served.parts)
        elif response.streamed and built.json:
            parts = self._api.parts(self._api.output(built.json))
            self._log.memory.broken_off.extend(part.signature for part in parts if part.signature)
            if not conversation.stored:
                self._log.memory.lost.extend(self._api.response_ids(built.json)[:1])

    def _log_queued(self, conversation: Conversation, reply: Reply, queued: JsonObject, whole: JsonObject) -> None:
        """Keep a background call's response until a poll asks for it."""
        self._remember(conversation, queued, upstream=False).result = whole
        if reply.arrives:
            self._state.places.note_reply(self._details.place, conversation, self._api.parts(self._api.output(whole)))

    # Responding from the upstream

    def _relay(self, recorder: LiveRecorder, conversation: Conversation, violations: list[Violation]) -> Relay:
        """Send the call upstream. When its response has come, check it, log it and record it."""
        api, request = self._api, self._route.request
        # The upstream has never seen a history that was replayed, or has long forgotten it.
        stored_history = conversation.context.stored_history
        detached = stored_history is not None and not stored_history.upstream
        if detached:
            request = replace(request, body=encode(api.detach(conversation)))
        attempt = recorder.begin_call(request, self._call.retry)

        def on_response(upstream: UpstreamResponse) -> None:
            despite = [one.rule.id for one in violations if one.refuses and one.rule.status != upstream.status]
            standing = [violation for violation in violations if violation.rule.id not in despite]
            self._judge.check_against_provider(conversation, standing, upstream.status)
            json = decode_or(upstream.body, None) if upstream.events is None else api.fold(upstream.events)
            self._call.response = json
            if upstream.events and json and api.refit(upstream.events, json, conversation.body) != upstream.events:
                despite.append(STREAM_OPTIONS)
            if upstream.status == 200 and isinstance(json, dict):
                self._pass_through_cache(conversation)
                served = self._remember(conversation, json, upstream=not (detached and conversation.conversation_id))
                self._state.places.note_reply(self._details.place, conversation, served.parts)
            self._finish(HttpResponse(upstream.status, {}, [upstream.body]))
            recorder.add_call(attempt, conversation, upstream, despite)

        return relay(self._state, recorder, replace(self._route, request=request), on_response, self._fail)

    # Logging

    def _remember(self, conversation: Conversation, json: JsonObject, *, upstream: bool) -> ServedReply:
        """Note a response that reaches the client whole, so that later requests can be checked against it."""
        output = self._api.output(json)
        parts = self._api.parts(output)
        served = ServedReply(
            call=self._call.number,
            api=conversation.api,
            response=json,
            stop_reason=self._api.stop_reason(json),
            ids=self._api.response_ids(json),
            output=output,
            parts=parts,
            calls=[part for part in parts if part.kind == "tool_use"],
            request=self._details.json,
            stored_history=conversation.context.stored_history,
            stored=conversation.stored,
            conversation_id=conversation.conversation_id,
            upstream=upstream,
            agent=agent_of(conversation),
            forced=conversation.tool_choice.forced,
        )
        memory = self._log.memory
        memory.remember(served)
        if served.conversation_id and not conversation.partial:
            history = StoredHistory(conversation.items + output, upstream=upstream, last_call=served.call)
            memory.conversations[served.conversation_id] = history
        self._details.served = served
        return served

    def _fail(self, error: Unanswerable) -> HttpResponse:
        """End the call with one of looptape's own errors."""
        self._log.report(error.problem, self._call)
        return self._finish(self._api.provider.problem_response(self._request_id, error.problem))

    def _finish(self, response: HttpResponse) -> HttpResponse:
        """Log the response, before its first byte leaves."""
        self._call.status = response.status
        if response.status == 200:
            self._log.overflow = None
        if self._route.request.socket or self._log.not_held:
            note_recovery(self._log, self._call)
        if response.status >= 400:
            self._call.response = response.json()
        # A later call may come to be the only one that holds this history, so each is charged for all its bytes.
        request_size = len(self._route.request.body) + self._new_bytes * (_PARSED_SIZE - 1)
        self._log.finish(self._call, request_size + _size_in_log(response, self._details.context.stored_history))
        if self._log.dropped:
            self._state.readings.drop_oldest(keep=len(self._log.requests))
        return response


def _is_comparable(before: CallDetails, now: CallDetails) -> bool:
    """True if a call should find the one before in the cache. After a compaction or on another model, it cannot."""
    return before.model == now.model and before.place.opening == now.place.opening


def _size_in_log(response: HttpResponse, stored_history: StoredHistory | None) -> int:
    """Estimate the bytes that the log keeps of a call, beside its request."""
    size = sum(map(len, response.chunks))
    if response.streamed:  # A stream is mostly envelopes, which are not kept.
        size = min(size, _MAX_STREAM_SIZE)
    stored_items = len(stored_history.items) if stored_history else 0
    return size * _PARSED_SIZE + stored_items * _STORED_ITEM_SIZE

"""A call's way through the server."""

from msgspec.structs import replace

from _looptape_server.checks.owed_results import agent_of, note_results
from _looptape_server.checks.replayed_turns import check_replayed_turns
from _looptape_server.checks.rules import Violation, first_refusal
from _looptape_server.checks.script_fit import check_script_fit
from _looptape_server.engine.background import acknowledgement, find_without_polled_output
from _looptape_server.engine.relay import relay
from _looptape_server.engine.reply_function import call_reply_function
from _looptape_server.engine.respond import Responder, apply_fault
from _looptape_server.engine.state import State
from _looptape_server.engine.waiting import skip_waits
from _looptape_server.history.call import CallDetails
from _looptape_server.matching.comparison import recorded_request
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.matching.player import Match
from _looptape_server.model.conversation import Conversation, RequestContext, StoredHistory
from _looptape_server.model.http import HttpResponse, Relay, UpstreamResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.problem import Problem, Unanswerable, as_unanswerable, as_warning, own_problem
from _looptape_server.model.references import resolve_reply
from _looptape_server.model.reply import ApiError, Reply
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import Route
from _looptape_server.recording.recorder import Recorder
from _looptape_server.usage.context_window import find_overflow
from _looptape_server.wire.forms import SPLIT_BYTES, SSE_FORMS, split_bytes
from _looptape_server.wire.json_values import JsonObject, decode, decode_or, encode, has_half_surrogate, without
from _looptape_server.wire.sse import ServerSentEvents

_PARSED_SIZE = 3
"""How many times its bytes JSON takes once it is parsed."""
_STORED_ITEM_SIZE = 1000
_MAX_STREAM_SIZE = 40_000
_SECONDS_BETWEEN_PIECES = 0.001
"""Without a pause, a client would read the pieces of a split frame as one."""


class Refused(Exception):
    """The provider would refuse the request with this error."""

    def __init__(self, problem: Problem, error: ApiError) -> None:
        super().__init__(problem.message)
        self.problem = problem
        self.error = error


class ModelCall:
    """One call to a model, from its arrival until it has its response. It is in the log from the start."""

    def __init__(self, state: State, route: Route, api: Api) -> None:
        self._state = state
        self._log = state.log
        self._route = route
        self._api = api
        headers = route.request.headers
        context = RequestContext(headers, state.log.memory, retry=api.provider.retry_count(headers))
        self._details = CallDetails(api, context, route.native.body, route.url_fields)
        self._call = state.log.add_call(route.request, self._details)
        self._request_id = api.provider.request_id(Ids(str(self._call.number)))

    def run(self, *, record: bool = True) -> HttpResponse | Relay:
        """Read the request, match it, check it, and respond. Whatever goes wrong becomes an error response."""
        player = self._state.player
        recorder = self._state.recorder if record else None
        try:
            conversation = self._read()
            violations = self._api.rules.violations(conversation, self._log.settings.disabled)

            match = player.find(conversation) or find_without_polled_output(player, self._api, conversation)
            goes_upstream = recorder is not None and recorder.goes_upstream(match)
            provider_answers = goes_upstream or bool(match and match.matched and match.reply.recorded)
            if not self._refusal(violations) and (too_long := self._overflow(conversation, provider_answers)):
                return self._finish(self._api.provider.error_response(self._request_id, too_long))
            if recorder and goes_upstream:
                return self._relay(recorder, conversation, violations)
            if recorder and match is None:
                match = recorder.rematch(conversation)

            self._check_rules(conversation, violations, match)
            if match is None:
                raise player.miss(conversation)

            response = self._respond(conversation, match)
            if recorder:
                recorder.keep_reply(match, conversation)
            return self._finish(response)
        except Refused as refusal:
            self._report_refusal(refusal.problem)
            return self._finish(self._api.provider.error_response(self._request_id, refusal.error))
        except Exception as error:
            return self._fail(as_unanswerable(error))

    def _read(self) -> Conversation:
        """Parse the request, and expand the stored history that it names."""
        details = self._details
        self._check_size()
        body = self._parse() | details.url_fields
        self._state.player.scrubber.learn_fields(without(body, self._api.history_key))
        if stored_history := self._api.stored_history(body, self._log.memory):
            details.context = replace(details.context, stored_history=stored_history)
        conversation = self._api.read(body, details.context)
        self._call.stream = conversation.stream
        details.model = conversation.model
        details.tool_choice = conversation.tool_choice
        details.new_results = len(conversation.new_results())
        note_results(conversation)
        return conversation

    def _check_size(self) -> None:
        api, request = self._api, self._route.request
        if request.oversized or (
            len(request.body) > api.max_body and api.too_large_rule not in self._log.settings.disabled
        ):
            message = f"the request is over {api.max_body // 2**20} MiB"
            problem = own_problem(api.too_large_rule, message, "Shorten the history, or send large files by reference.")
            raise Refused(problem, api.complete_error(ApiError(413), ""))

    def _parse(self) -> JsonObject:
        try:
            body = decode(self._details.body)
            if not isinstance(body, dict):
                raise ValueError("expected an object")
        except ValueError as error:
            complaint = str(error)
            hint = "Send one JSON object."
            if has_half_surrogate(self._details.body):
                complaint = "no low surrogate in string"
                hint = "A text was cut in the middle of a character, such as an emoji. Cut between code points."
            problem = own_problem("invalid-json", f"the body cannot be read: {complaint}", hint)
            raise Refused(problem, ApiError(400, self._api.provider.invalid_json(complaint))) from None
        return body

    def _overflow(self, conversation: Conversation, provider_answers: bool) -> ApiError | None:
        """Return the error for a request that overflows the window. It is no problem yet: sound code may recover.

        Whether a request fits the model's own window is left to the provider, where that answers it or once did.
        """
        window = self._log.settings.context_window
        if window is None or (window == "model" and provider_answers):
            return None
        overflow = find_overflow(self._api, conversation, window, len(self._details.body))
        if overflow is None:
            return None
        if window == "model":  # Whoever gives a number expects the refusal.
            self._log.overflow = (overflow.problem(conversation), self._call)
        return self._api.too_long(overflow.size, overflow.window)

    def _check_rules(self, conversation: Conversation, violations: list[Violation], match: Match | None) -> None:
        """Refuse the request if it breaks a rule, and else report what is wrong with it."""
        if match and match.matched and (recorded := match.reply.recorded):
            standing = [violation for violation in violations if violation.rule.id not in recorded.despite]
            if self._refusal(standing) and recorded.status == 200:
                standing = self._new_since_recording(standing, conversation, match.reply)
                if refusal := self._refusal(standing):
                    raise Refused(refusal.problem, refusal.error)
            self._check_against_provider(conversation, standing, recorded.status)
            return
        if refusal := self._refusal(violations):
            raise Refused(refusal.problem, refusal.error)
        for violation in violations:
            self._report_answered(violation.problem)
        self._check_replayed_turns(conversation)

    def _refusal(self, violations: list[Violation]) -> Violation | None:
        """Return the violation to refuse a request for. When strict, any will do, but a certain one comes first."""
        refusal = first_refusal(violations)
        if refusal is None and self._log.settings.strict and violations:
            return violations[0]
        return refusal

    def _new_since_recording(
        self, violations: list[Violation], conversation: Conversation, reply: Reply
    ) -> list[Violation]:
        """Drop the violations that the recorded request has too: the provider accepted those, whatever a rule says.

        The rest are in what the comparison leaves out, so the provider has not seen them.
        """
        assert reply.request
        scrub = self._state.player.scrubber.value
        recorded = {**reply.request.settings, self._api.history_key: reply.request.items}
        today = recorded_request(conversation)
        if scrub({**today.settings, self._api.history_key: today.items}) == scrub(recorded):
            recorded = conversation.body  # The same request, with any stored history named as it was then.
            context = conversation.context
        else:
            context = replace(conversation.context, stored_history=None)
        accepted = self._api.rules.violations(self._api.read(recorded, context), ())
        return [violation for violation in violations if not any(one.covers(violation) for one in accepted)]

    def _check_against_provider(self, conversation: Conversation, violations: list[Violation], status: int) -> None:
        """Check a request that the provider itself answered with `status`.

        A rule counts only where the two agree, or where the loop is wrong whatever the provider says.
        """
        refusal = first_refusal(violations)
        if refusal and refusal.rule.status == status:
            self._report_refusal(refusal.problem)
            return
        for violation in violations:
            if violation.fails:
                self._report_answered(violation.problem)
        self._check_replayed_turns(conversation)

    def _check_replayed_turns(self, conversation: Conversation) -> None:
        if conversation.calls and self._log.memory:
            self._details.altered_turns = tuple(check_replayed_turns(conversation))
            for problem in self._details.altered_turns:
                self._report_answered(problem)

    def _respond(self, conversation: Conversation, match: Match) -> HttpResponse:
        """Use the matched reply up, and turn it into a response with its faults and its timing."""
        player, reply = self._state.player, match.reply
        self._check_expectations(reply, conversation)
        use = player.take(match)
        if reply.function:
            with self._state.unlocked():
                reply = call_reply_function(reply, self._call)
        ids = Ids(reply.seed(use, match.position))  # From the script as written, so the same on every run.
        reply = resolve_reply(reply, conversation)
        if self._state.checks_script_fit and not match.matched and not reply.error:
            for problem in check_script_fit(reply, conversation):
                self._report_answered(problem)

        if not reply.error and (reply.recorded is None or reply.recorded.status == 200):
            self._state.prompt_cache.use(self._call, conversation)
        responder = Responder(self._api, self._route, conversation, self._request_id, self._details.simulated_cache)
        built = responder.build(reply, ids, as_recorded=match.matched or use == 0)
        if reply.stream:
            built = responder.in_forms(built, reply.stream)
        result = built.json
        if queued := acknowledgement(self._api, conversation, reply, result):
            built.json = queued
        self._call.response = built.json
        self._details.scrubber = player.scrubber
        self._details.reply = reply
        self._details.position = match.position
        self._details.estimated = built.estimated

        response = apply_fault(reply.fault, built, responder) if reply.fault else responder.encode(built)
        is_sse = response.streamed and isinstance(responder.codec, ServerSentEvents)
        if is_sse and self._api.capabilities.respells_events:
            for name in reply.stream:
                if name in SSE_FORMS:
                    response.chunks = list(map(SSE_FORMS[name], response.chunks))
        self._set_timing(response, reply)
        was_retried = reply.recorded is not None and self._call.retry + 1 < reply.times
        skip_waits(self._api.provider, response, was_retried=was_retried)
        if queued:
            self._remember(conversation, queued, upstream=False).result = result
            player.served(match, conversation, self._api.parts(self._api.output(result)) if reply.arrives else None)
            return response
        served = None
        if response.status == 200 and built.json and reply.arrives:
            served = self._remember(conversation, built.json, upstream=False)
        elif response.streamed and built.json:
            parts = self._api.parts(self._api.output(built.json))
            self._log.memory.broken_off.extend(part.signature for part in parts if part.signature)
        player.served(match, conversation, served.parts if served else None)
        return response

    def _check_expectations(self, reply: Reply, conversation: Conversation) -> None:
        if "expectation-failed" not in self._log.settings.disabled and (
            why := unmet_condition(reply.expect, conversation)
        ):
            hint = "Change what the code sends, or the reply's `expect`."
            if not reply.when and (meant := self._state.player.waiting_for(conversation)):
                hint += f" If {meant.place} is for this call, move it up: a reply with no `when` fits every call."
            raise Unanswerable("expectation-failed", f"{reply.place} {why}", hint)

    def _set_timing(self, response: HttpResponse, reply: Reply) -> None:
        response.delay = reply.delay
        if reply.pace:
            response.duration = self._call.usage.output_tokens / reply.pace
        elif self._state.pacing:
            self._state.pacing(response, reply, self._call)
        if response.streamed and SPLIT_BYTES in reply.stream:
            response.chunks = split_bytes(response.chunks)
            response.duration = max(response.duration, len(response.chunks) * _SECONDS_BETWEEN_PIECES)

    def _relay(self, recorder: Recorder, conversation: Conversation, violations: list[Violation]) -> Relay:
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
            self._check_against_provider(conversation, standing, upstream.status)
            json = decode_or(upstream.body, None) if upstream.events is None else api.fold(upstream.events)
            self._call.response = json
            if upstream.status == 200 and isinstance(json, dict):
                self._state.prompt_cache.use(self._call, conversation)
                self._remember(conversation, json, upstream=not (detached and conversation.conversation_id))
            self._finish(HttpResponse(upstream.status, {}, [upstream.body]))
            recorder.add_call(attempt, conversation, upstream, despite)

        return relay(self._state, recorder, replace(self._route, request=request), on_response, self._fail)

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
            request=self._details.body,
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
            memory.conversations[served.conversation_id] = StoredHistory(conversation.items + output, upstream=upstream)
        self._details.served = served
        return served

    def _report_answered(self, problem: Problem) -> None:
        """Report a problem that does not stop the call. In a drill's variant it warns, and the judge decides."""
        if not self._state.checks_script_fit:
            problem = as_warning(problem)
        self._log.report(replace(problem, answered=problem.severity == "error"), self._call)

    def _report_refusal(self, problem: Problem) -> None:
        self._details.refused = True
        self._log.report(problem, self._call)

    def _fail(self, error: Unanswerable) -> HttpResponse:
        """End the call with one of looptape's own errors."""
        self._log.report(error.problem, self._call)
        return self._finish(self._api.provider.problem_response(self._request_id, error.problem))

    def _finish(self, response: HttpResponse) -> HttpResponse:
        """Log the response, before its first byte leaves."""
        self._call.status = response.status
        if response.status == 200:
            self._log.overflow = None
        if response.status >= 400:
            self._call.response = response.json()
        self._log.finish(self._call, _size_in_log(response, self._details.context.stored_history))
        return response


def _size_in_log(response: HttpResponse, stored_history: StoredHistory | None) -> int:
    """Estimate the bytes that the log keeps of a call, beside its request."""
    size = sum(map(len, response.chunks))
    if response.streamed:  # A stream is mostly envelopes, which are not kept.
        size = min(size, _MAX_STREAM_SIZE)
    stored_items = len(stored_history.items) if stored_history else 0
    return size * _PARSED_SIZE + stored_items * _STORED_ITEM_SIZE

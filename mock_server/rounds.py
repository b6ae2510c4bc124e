"""A call's way through the server, written once for every API: read, check, answer, spoil, log."""

from collections.abc import Callable
from typing import Protocol

from mock_server import answers
from mock_server.alterations import alterations
from mock_server.apis.api import Api
from mock_server.call import Call, Notes
from mock_server.cassette.conditions import misfit
from mock_server.cassette.player import Cue, Player
from mock_server.conversation import Context, Conversation, Held
from mock_server.ids import Ids
from mock_server.log import Log
from mock_server.memory import Served
from mock_server.messages import MAX_BODY, Answer, Incoming, Relay
from mock_server.performing import made_by_function, perform
from mock_server.problem import Problem, Unanswerable, internal_error, own_problem
from mock_server.reply import ApiError, Reply
from mock_server.rules import Breach
from mock_server.staleness import staleness
from mock_server.wire import Object, decode

_PARSED = 3
"""How many times its bytes JSON takes once it is parsed."""
_HELD_ITEM = 1000


class Recording(Protocol):
    """A recorder's say in each call."""

    def intercept(self, current: "Round", cue: Cue | None) -> Cue | Relay | None:
        """The reply to play, or the request to send upstream in its place."""

    def replayed(self, current: "Round", cue: Cue) -> None: ...


class Round:
    """One call, from its arrival until it has its answer."""

    conversation: Conversation
    breaches: list[Breach]

    def __init__(self, api: Api, incoming: Incoming, log: Log, body: bytes) -> None:
        """`body` is in the API's own form, which that of a cloud client is not."""
        self.api, self.incoming, self.log = api, incoming, log
        self.notes = Notes(api, Context(incoming.headers, log.memory), body)
        log.call_count += 1
        self.call = Call(incoming, log.call_count, self.notes)
        self.request_id = api.provider.request_id(Ids(str(log.call_count)))
        log.add(self.call)

    def play(self, player: Player, recording: Recording | None, now: int, pacing: "Pacing | None") -> Answer | Relay:
        try:
            if (refusal := self._read()) is not None:
                return self.settle(refusal)
            cue: Cue | Relay | None = player.find(self.conversation)
            if recording:
                cue = recording.intercept(self, cue if isinstance(cue, Cue) else None)
            if isinstance(cue, Relay):
                return cue
            recorded = cue.reply.recorded if cue and cue.matched else None
            refused = self.judge(recorded.status, recorded.despite) if recorded else self.judge()
            if refused and not (recorded and recorded.status != 200):
                return self.settle(answers.error(self.api.provider, self.request_id, refused.error))
            if cue is None:
                raise player.miss(self.conversation)
            answer = self._answer(player, cue, now, pacing)
            if recording:
                recording.replayed(self, cue)
            return self.settle(answer)
        except Unanswerable as error:
            return self.fail(error)
        except Exception as error:
            return self.fail(internal_error(error))

    def _read(self) -> Answer | None:
        """Returns the provider's refusal of a body that cannot be read."""
        api, provider = self.api, self.api.provider
        limit = api.max_body or MAX_BODY
        if self.incoming.oversized or len(self.incoming.body) > limit:
            rule = "anthropic-request-too-large" if api.max_body else "request-too-large"
            if self.incoming.oversized or rule not in self.log.disabled:
                hint = "Shorten the history, or send large files by reference."
                self._refuse(own_problem(rule, f"the request is over {limit // 2**20} MiB", hint))
                return answers.error(provider, self.request_id, api.complete_error(ApiError(413), ""))
        try:
            body = decode(self.notes.body)
            if not isinstance(body, dict):
                raise ValueError("expected an object")
        except ValueError as error:
            self._refuse(own_problem("invalid-json", f"the body cannot be read: {error}", "Send one JSON object."))
            refusal = ApiError(400, provider.invalid_json(str(error)), "invalid_request_error")
            return answers.error(provider, self.request_id, refusal)
        if held := api.recall(body, self.log.memory):
            self.notes.context = Context(self.incoming.headers, self.log.memory, held)
        c = self.conversation = api.read(body, self.notes.context)
        self.call.stream, self.notes.forced = c.stream, c.forced
        self.notes.new_results = len(c.new_results()) if c.results else 0
        self.breaches = api.rules.breaches(c, self.log.disabled)
        return None

    def _refuse(self, problem: Problem) -> None:
        self.notes.refused = True
        self.log.report(problem, self.call)

    def judge(self, status: int | None = None, despite: tuple[str, ...] = ()) -> Breach | None:
        """Report what is wrong with the request, and return the breach that refuses it.

        A provider that answered this very request with `status` outranks the rules that it did not mind.
        """
        breaches = [breach for breach in self.breaches if breach.rule.id not in despite]
        refused = next((breach for breach in breaches if breach.refuses), None)
        if refused and status in (None, 200, refused.rule.status):
            self._refuse(refused.problem)
            return refused
        for breach in breaches if status is None else ():
            self.log.report(breach.problem, self.call)
        if self.conversation.calls and self.log.memory:
            self.notes.alterations = tuple(alterations(self.conversation))
            for problem in self.notes.alterations:
                self.log.report(problem, self.call)
        return None

    def _answer(self, player: Player, cue: Cue, now: int, pacing: "Pacing | None") -> Answer:
        c, reply = self.conversation, cue.reply
        if why := reply.expect and misfit(reply.expect, c):
            hint = "Change what the code sends, or the reply's `expect`."
            if "expectation-failed" not in self.log.disabled:
                raise Unanswerable("expectation-failed", f"{reply.place} {why}", hint)
        use = player.take(cue)
        if reply.make:
            reply = made_by_function(reply, self.call)
        if not cue.matched and not reply.error:
            for problem in staleness(reply, c):
                self.log.report(problem, self.call)
        ids = Ids(reply.seed(use, cue.position))
        done = perform(self.api, reply, c, ids, self.request_id, now, own=cue.matched or use == 0)
        answer, self.call.response, self.notes.estimated = done.answer, done.response, done.estimated
        if reply.fault:
            self.notes.fault = reply.fault
            answer = answers.spoil(answer, reply.fault, self.api, self.request_id)
        answer.delay = reply.delay
        if reply.pace:
            answer.duration = self.call.usage.output_tokens / reply.pace
        elif pacing:
            pacing(answer, reply, self.call)
        arrives = answer.status == 200 and done.response and (not reply.fault or reply.fault.kind == "stall")
        player.served(cue, c, self.remember(done.response, upstream=False).parts if arrives else None)
        return answer

    def remember(self, response: Object, *, upstream: bool) -> Served:
        """Note a response that reaches the client whole."""
        c, memory, output = self.conversation, self.log.memory, self.api.output(response)
        parts = self.api.parts(output)
        calls = [part for part in parts if part.kind == "tool_use"]
        stored = c.body.get("store") is not False
        served = Served(
            self.call.number, c.api, response, output, parts, calls, self.notes.body, c.context.held, stored, upstream
        )
        memory.remember(served)
        if c.kept_in and not c.partial:
            memory.conversations[c.kept_in] = Held(c.items + output, upstream=upstream)
        self.notes.served = served
        return served

    def fail(self, error: Unanswerable) -> Answer:
        self.log.report(error.problem, self.call)
        return self.settle(answers.own_error(self.api.provider, self.request_id, error.problem))

    def settle(self, answer: Answer) -> Answer:
        self.call.status = answer.status
        if answer.status >= 400:
            self.call.response = answers.json_of(answer)
        self.log.settle(self.call, _weight(answer, self.notes.context.held))
        return answer


def _weight(answer: Answer, held: Held | None) -> int:
    """Roughly the bytes that the log keeps of a call, beside its request."""
    sent = sum(map(len, answer.chunks))
    kept = min(sent, 40_000) if answer.streamed else sent  # A stream is mostly envelopes, which are not kept.
    return kept * _PARSED + (len(held.items) * _HELD_ITEM if held else 0)


Pacing = Callable[[Answer, Reply, Call], None]
"""Times an answer whose reply has no `pace` of its own."""

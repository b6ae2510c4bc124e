"""Decide what is wrong with a call: whether it is refused, and which problems go into the log."""

from msgspec.structs import replace

from _looptape_server.checks.replayed_turns import check_replayed_turns
from _looptape_server.checks.rules import Violation, first_refusal
from _looptape_server.checks.script_fit import check_script_fit
from _looptape_server.engine.state import State
from _looptape_server.history.call import Call
from _looptape_server.matching.comparison import recorded_request
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.matching.player import Match
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.problem import Problem, Unanswerable
from _looptape_server.model.reply import ApiError, Reply
from _looptape_server.usage.context_window import find_overflow
from _looptape_server.wire.json_values import as_text


class Refused(Exception):
    """The provider would refuse the request with this error."""

    def __init__(self, problem: Problem, error: ApiError) -> None:
        super().__init__(problem.message)
        self.problem = problem
        self.error = error


class Judge:
    """Weighs what the checks find in one call against the settings, and against what a real provider said to it."""

    def __init__(self, state: State, call: Call) -> None:
        self._state = state
        self._log = state.log
        self._call = call
        self._details = call.details
        self._api = call.details.api

    def overflow_error(self, conversation: Conversation, body_size: int, *, provider_answers: bool) -> ApiError | None:
        """Return the error for a request that overflows the window. It is no problem yet: sound code may recover.

        Whether a request fits the model's own window is left to the provider, where that answers it or once did.
        """
        window = self._log.settings.context_window
        if window is None or (window == "model" and provider_answers) or self._api.shortens_history(conversation.body):
            return None
        overflow = find_overflow(conversation, window, body_size, self._api.seller, self._api.least_window)
        if overflow is None:
            return None
        if window == "model":  # Whoever gives a number expects the refusal.
            self._log.overflow = (overflow.problem(conversation), self._call)
        return self._api.too_long(overflow.size, overflow.window)

    def check_rules(self, conversation: Conversation, violations: list[Violation], match: Match | None) -> None:
        """Refuse the request if it breaks a rule, and else report what is wrong with it."""
        if match and match.matched and (recorded := match.reply.recorded):
            standing = [violation for violation in violations if violation.rule.id not in recorded.despite]
            if self.refusal(standing) and recorded.status == 200:
                standing = self._new_since_recording(standing, conversation, match.reply)
                if refusal := self.refusal(standing):
                    raise Refused(refusal.problem, refusal.error)
            self.check_against_provider(conversation, standing, recorded.status)
            return
        if refusal := self.refusal(violations):
            raise Refused(refusal.problem, refusal.error)
        for violation in violations:
            self._report_answered(violation.problem)
        self._check_replayed_turns(conversation)

    def refusal(self, violations: list[Violation]) -> Violation | None:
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
            # It may have been recorded over a WebSocket that held that history.
            held = [as_text(recorded.get(key)) for key in self._api.continuation_keys]
            context = replace(conversation.context, held=held)
        else:
            context = replace(conversation.context, stored_history=None)
        accepted = self._api.rules.violations(self._api.read(recorded, context), ())
        return [violation for violation in violations if not any(one.covers(violation) for one in accepted)]

    def check_against_provider(self, conversation: Conversation, violations: list[Violation], status: int) -> None:
        """Check a request that the provider itself answered with `status`.

        A rule counts only where the two agree, or where the loop is wrong whatever the provider says.
        """
        refusal = first_refusal(violations)
        if refusal and refusal.rule.status == status:
            self.report_refusal(refusal.problem)
            return
        for violation in violations:
            if violation.fails:
                self._report_answered(violation.problem)
        self._check_replayed_turns(conversation)

    def _check_replayed_turns(self, conversation: Conversation) -> None:
        if conversation.calls and self._log.memory:
            self._details.altered_turns = tuple(check_replayed_turns(conversation))
            conversation.is_sound &= not self._details.altered_turns
            for problem in self._details.altered_turns:
                self._report_answered(problem)

    def check_expectations(self, reply: Reply, conversation: Conversation) -> None:
        if "expectation-failed" in self._log.settings.disabled:
            return
        if why := unmet_condition(reply.expect, conversation):
            hint = "Change what the code sends, or the reply's `expect`."
            if not reply.when and (meant := self._state.player.waiting_for(conversation)):
                hint += f" If {meant.place} is for this call, move it up: a reply with no `when` fits every call."
            raise Unanswerable("expectation-failed", f"{reply.place} {why}", hint)

    def check_script_fit(self, reply: Reply, conversation: Conversation) -> None:
        if not reply.error:
            for problem in check_script_fit(reply, conversation):
                self._report_answered(problem)

    def _report_answered(self, problem: Problem) -> None:
        """Report a problem that does not stop the call."""
        self._log.report(replace(problem, answered=problem.severity == "error"), self._call)

    def report_refusal(self, problem: Problem) -> None:
        self._details.refused = True
        self._log.report(problem, self._call)

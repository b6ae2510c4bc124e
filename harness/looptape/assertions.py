"""The checks behind a tape's assertions. Each returns what is wrong, or None."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from _looptape_server.history.call import Call, billed_usage, known_cost
from _looptape_server.history.hit_rate import hit_rate, warm_calls
from _looptape_server.history.readings import Readings
from _looptape_server.matching.conditions import holds
from _looptape_server.matching.difference import shared_length
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.wording import clip, count, suggest
from _looptape_server.usage.cost import UnknownCost, dollars, total_cost
from _looptape_server.wire.json_values import decode_or
from looptape.report.cache import explain_misses
from looptape.report.transcript import signature

_MAX_LISTED = 10
_REQUEST_AT_FAULT = (400, 413)


@dataclass
class _ToolUse:
    """A tool call that was served, and what became of it."""

    call: Call
    part: Part
    result: Part | None = None
    answered_at: tuple[int, int] = (0, 0)
    """The number of the call that first held its result, and the result's position there."""
    came_back: bool = False
    """Whether a later request replayed it."""
    doubled_in: int = 0
    """The number of the first call that answered it more than once."""
    final_answer: tuple[Call, Part] | None = None
    """The latest result that was new in its request and not provisional, with that request."""
    changed_in: tuple[int, int] | None = None
    """The numbers of the first two calls that gave it different results."""
    refused_in: int = 0
    """The number of the first refused call that held it or its result."""

    @property
    def may_end(self) -> bool:
        """Whether the code need not go on from it: it is structured output, or was cut short."""
        details = self.call.details
        continued = self.came_back or self.result or self.refused_in
        if details.tool_choice.forced and not continued:
            return True
        return details.api.stop_reason(self.call.response) == "max_tokens"

    def is_to(self, name: str) -> bool:
        """True if it calls the tool that goes by this name, which may have a namespace in front."""
        tools = self.call.details.conversation().tools if "." in name else {}
        return self.part.name == (tools[name].name if name in tools and tools[name].namespace else name)

    def has_input(self, input: Any) -> bool:
        """True if this is its input: as it was served, or as the script wrote it, before the API filled in defaults."""
        details = self.call.details
        if details.reply and details.served and len(details.reply.calls) == len(details.served.calls):
            for written, served in zip(details.reply.calls, details.served.calls, strict=True):
                if served is self.part and written.input == input:
                    return True
        return bool(self.part.input == input)

    def __str__(self) -> str:
        id = clip(self.part.id) or "no id"
        return f"{signature(self.part.name, self.part.input)} [{id}] from call {self.call.number}"

    def refusal_note(self) -> str:
        """Return the words to add to "never answered" if the code did try, in a call that was refused."""
        if self.refused_in:
            return f", except in call {self.refused_in}, which was refused"
        return ""


def call_count(calls: Sequence[Call], exactly: int | None, at_most: int | None) -> str | None:
    """Check the number of calls, with retries and refused ones."""
    if exactly is not None and len(calls) != exactly:
        wanted = count(exactly, "call")
    elif at_most is not None and len(calls) > at_most:
        wanted = f"at most {count(at_most, 'call')}"
    else:
        return None

    notes = []
    if retries := sum(call.retry > 0 for call in calls):
        notes.append(count(retries, "retry", "retries"))
    if refused := sum(call.details.refused for call in calls):
        notes.append(f"{refused:,} refused")
    message = f"expected {wanted}, and the code made {len(calls):,}"
    if notes:
        message += f" ({', '.join(notes)})"
    return message


def tool_ids(calls: Sequence[Call], ids: Iterable[str] | None) -> str | None:
    """Check that each tool call got one result, and that the ids served are `ids`: in order, unless it is a set."""
    if not (uses := _tool_uses(calls)):
        return f"no tool call was served in {count(len(calls), 'call')}, so there are no ids to check"
    wrong = [f"{use} was never answered{use.refusal_note()}" for use in uses if use.result is None and not use.may_end]
    wrong += [f"{use} was answered more than once in call {use.doubled_in}" for use in uses if use.doubled_in]
    wrong += [
        f"{use} got one result in call {use.changed_in[0]} and another in call {use.changed_in[1]}. "
        "If the tool ran twice, keep its result and retry only the request."
        for use in uses
        if use.changed_in
    ]
    if wrong:
        paired_by = "id" if all(use.part.key == use.part.id for use in uses) else "name and any id"
        message = _listed(f"expected one result for each tool call, by its {paired_by}:", wrong)
        only_in_last_call = all(use.call is calls[-1] for use in uses if use.result is None or use.doubled_in)
        if len(calls) > 1 and only_in_last_call and not any(use.changed_in for use in uses):
            message += "\nIf the loop was right to stop there, as at a cap on steps, leave this assertion out."
        return message

    if ids is None:
        return None
    served = [use.part.id for use in uses]
    matches = set(served) == ids if isinstance(ids, set | frozenset) else served == list(ids)
    if matches:
        return None
    return f"expected the tool ids {_names(ids)}, and those served were {_names(id or 'no id' for id in served)}"


def replay_order(calls: Sequence[Call]) -> str | None:
    """Check that each turn with tool calls came back unchanged."""
    uses = [use for use in _tool_uses(calls) if use.came_back or not use.may_end]
    if not uses:
        return f"no turn with tool calls had to come back in {count(len(calls), 'call')}, so there is nothing to check"
    altered: dict[str, str] = {}
    for call in calls:
        for problem in call.details.altered_turns:
            altered.setdefault(problem.message, f"call {call.number}, at {problem.path}: {clip(problem.message, 400)}")
    wrong = [*altered.values(), *(f"{use} never came back{use.refusal_note()}" for use in uses if not use.came_back)]
    if not wrong:
        return None
    return _listed("expected each turn with tool calls to come back unchanged and in order:", wrong)


def tool_called(calls: Sequence[Call], name: str, input: Any, result: str | None, is_error: bool | None) -> str | None:
    """Check that some call to the tool `name` was answered, and fits each argument that is not None."""
    uses = _tool_uses(calls)
    misses = []
    for use in uses:
        if not use.is_to(name):
            continue
        if use.result is None:
            misses.append(f"{use} was never answered{use.refusal_note()}")
        elif input is not None and not use.has_input(input):
            misses.append(f"{use} has another input")
        elif result is not None and not holds(use.result.text, result):
            misses.append(f"{use} has another result: {clip(use.result.text) or '(empty)'}")
        elif is_error is not None and use.result.is_error != is_error:
            actual = "no error" if is_error else "an error"
            misses.append(f"{use} has a result that is {actual}")
        else:
            return None
    given = {"input": input, "result": result, "is_error": is_error}
    terms = ", ".join(f"{key}={clip(repr(value))}" for key, value in given.items() if value is not None)
    wanted = f"expected an answered call to {clip(name)}"
    if terms:
        wanted += f" with {terms}"
    if misses:
        return _listed(f"{wanted}:", misses)
    suggestion = suggest(name, dict.fromkeys(clip(use.part.name) for use in uses))
    return f"{wanted}, and none was served. {suggestion}".rstrip()


def tool_order(calls: Sequence[Call], names: Sequence[str]) -> str | None:
    """Check that the code sent results for exactly these tools, in this order."""
    answered = sorted((use for use in _tool_uses(calls) if use.result), key=lambda use: use.answered_at)
    sent = [use.part.name for use in answered]
    if sent == list(names):
        return None
    same = shared_length(sent, names)
    start = max(same - 3, 0)
    lines = [f"expected: {_names(names, start)}", f"sent:     {_names(sent, start)}"]
    return _listed(f"the order of tool results differs at result {same + 1}:", lines)


def token_budget(calls: Sequence[Call], input_tokens: int | None, output_tokens: int | None) -> str | None:
    """Check that the calls together stayed within each budget that is given."""
    inputs = [billed_usage(call).total_input_tokens for call in calls]
    outputs = [billed_usage(call).output_tokens for call in calls]
    wrong = []
    if input_tokens is not None and sum(inputs) > input_tokens:
        wrong.append(_over_budget(calls, "input", input_tokens, inputs))
    if output_tokens is not None and sum(outputs) > output_tokens:
        wrong.append(_over_budget(calls, "output", output_tokens, outputs))
    return "\n".join(wrong) or None


def cache_hit_rate(calls: Sequence[Call], at_least: float) -> str | None:
    """Check the share of input that the simulated cache served, over the calls after each model's first."""
    rate = hit_rate(calls)
    if rate is None:
        return f"no model answered twice in {count(len(calls), 'call')}, so there is no cache hit rate to check"
    if rate >= at_least:
        return None
    warm = [call for call, _ in warm_calls(calls)]
    shown = math.floor(rate * 1000) / 10  # Rounded down, so that it never looks like enough.
    title = (
        f"expected a cache hit rate of at least {at_least * 100:g}%, "
        f"and it was {shown:g}% over {count(len(warm), 'call')} after the first"
    )
    return _listed(title, explain_misses(list(calls), warm))


def _over_budget(calls: Sequence[Call], kind: str, budget: int, spent: list[int]) -> str:
    """Describe an overrun. `spent` has each call's tokens of this kind."""
    message = f"expected at most {budget:,} {kind} tokens, and {count(len(calls), 'call')} took {sum(spent):,}"
    if kind == "input":
        message += _how_counted(calls)
    if spent:
        most = max(spent)
        message += f"; the largest is call {calls[spent.index(most)].number}, with {most:,}"
    return message


def cost(calls: Sequence[Call], at_most: float) -> str | None:
    """Check that the calls together cost no more than this many dollars."""
    wanted = f"expected a cost of at most {dollars(at_most)}"
    total = total_cost(call.cost for call in calls)
    if total is None:
        reasons = dict.fromkeys(filter(None, map(_why_unpriced, calls)))
        return _listed(f"{wanted}, and the cost is not known:", list(reasons))
    if total <= at_most:
        return None
    message = f"{wanted}, and {count(len(calls), 'call')} cost {dollars(total)}"
    message += _how_counted(calls)
    if len(calls) > 1:
        costliest = max(calls, key=lambda call: call.cost or 0)
        message += f"; the costliest is call {costliest.number}, at {dollars(costliest.cost or 0)}"
    return message


def _how_counted(calls: Sequence[Call]) -> str:
    """Return the words to add to a total whose input tokens are not all the provider's own count."""
    notes = ["estimated"] if any(call.details.estimated for call in calls) else []
    if added := sum(call.details.input_correction for call in calls if call.usage.total_input_tokens):
        notes.append(f"corrected by an estimated {added:+,} input tokens for changes since the recording")
    return f" ({'; '.join(notes)})" if notes else ""


def _why_unpriced(call: Call) -> str | None:
    try:
        known_cost(call)
    except UnknownCost as unknown:
        return str(unknown)
    return None


def _tool_uses(calls: Sequence[Call]) -> list[_ToolUse]:
    """Follow each served tool call through the later requests. Every request repeats the results before it."""
    uses: list[_ToolUse] = []
    by_key: dict[str, list[_ToolUse]] = {}
    readings = Readings()
    for call in calls:
        details = call.details
        if uses and details.refused:
            _note_refusal(call, by_key)
        elif uses:
            _note_request(call, call.details.conversation(readings), by_key)
        if details.served:
            for part in details.served.calls:
                uses.append(_ToolUse(call, part))
                by_key.setdefault(part.key, []).append(uses[-1])
    return uses


def _note_refusal(call: Call, by_key: dict[str, list[_ToolUse]]) -> None:
    """Note which of the served tool calls a refused request held."""
    conversation = call.details.conversation()
    for part in (*conversation.calls, *conversation.results):
        for use in by_key.get(part.key, ()):
            use.refused_in = use.refused_in or call.number


def _note_request(call: Call, conversation: Conversation, by_key: dict[str, list[_ToolUse]]) -> None:
    """Note which of the served tool calls this request replays, and which it answers."""
    fresh = conversation.fresh  # The rest has been noted for an earlier call.
    first_new = len(conversation.results) - len(call.details.new_results)
    replayed = Counter(part.key for part in fresh.calls)
    answers = Counter(part.key for part in fresh.results if not part.provisional)
    if any(len(by_key.get(key, ())) > 1 or _is_old(by_key.get(key), conversation) for key in replayed | answers):
        replayed = Counter(part.key for part in conversation.calls)
        answers = Counter(part.key for part in conversation.results if not part.provisional)
    for position, result in enumerate(fresh.results, conversation.taken_over.results):
        # Several calls can have one key. Then only a new result answers, and it answers the oldest.
        uses = by_key.get(result.key, [])
        is_new = position >= first_new and not call.retry
        waiting = next((use for use in uses if use.result is None), None)
        if waiting and (is_new or len(uses) == 1):
            waiting.result = result
            waiting.answered_at = (call.number, position)
        if is_new and len(uses) == 1 and answers[result.key] == 1 and not result.provisional:
            _note_final_answer(uses[0], call, result)
    for key in filter(by_key.__contains__, replayed.keys() | answers.keys()):
        uses = by_key[key]
        for use in uses:
            if key in replayed and (len(uses) == 1 or use.result is not None):
                use.came_back = True
        if answers[key] > max(replayed[key], 1):
            uses[-1].doubled_in = uses[-1].doubled_in or call.number


def _is_old(uses: list[_ToolUse] | None, conversation: Conversation) -> bool:
    """True if a tool call was answered in the part of a history that comes from an earlier call."""
    return bool(uses and uses[0].result and uses[0].answered_at[1] < conversation.taken_over.results)


def _note_final_answer(use: _ToolUse, call: Call, result: Part) -> None:
    if use.final_answer and not use.changed_in and _is_another_result(*use.final_answer, call, result):
        use.changed_in = (use.final_answer[0].number, call.number)
    use.final_answer = (call, result)


def _is_another_result(earlier_call: Call, earlier: Part, call: Call, result: Part) -> bool:
    """True if a result differs from the one sent before, and not because the code was making room."""
    if decode_or(result.text, result.text) == decode_or(earlier.text, earlier.text):
        return False
    if len(result.text) < len(earlier.text) or earlier_call.status in _REQUEST_AT_FAULT:
        return False
    if earlier_call.details.served:  # If the user has spoken since, the result is history, which may be cleared.
        return call.details.conversation().user_text == earlier_call.details.conversation().user_text
    return True


def _names(names: Iterable[str], start: int = 0) -> str:
    """Show a few names from `start` on, in brackets, with `...` where others are left out."""
    clipped = [clip(str(name)) for name in names]
    end = start + _MAX_LISTED
    shown = clipped[start:end]
    if start:
        shown.insert(0, "...")
    if len(clipped) > end:
        shown.append("...")
    return f"[{', '.join(shown)}]"


def _listed(title: str, lines: list[str]) -> str:
    """Indent the first few lines under a title, and count the rest."""
    shown = lines[:_MAX_LISTED]
    if len(lines) > _MAX_LISTED:
        shown.append(f"... and {len(lines) - _MAX_LISTED:,} more")
    return "\n  ".join([title, *shown])

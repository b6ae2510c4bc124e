"""The checks behind a tape's assertions. Each returns what is wrong, or None."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from looptape.harness.report.transcript import signature
from looptape.mock_server.for_harness import holds, shared_length
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.wording import clip, count, suggest

_MAX_LISTED = 10


@dataclass
class _Use:
    """A tool call that was served, and what became of it."""

    call: Call
    part: Part
    result: Part | None = None
    answered_at: tuple[int, int] = (0, 0)
    """The number of the call that first held its result, and the result's position there."""
    came_back: bool = False
    doubled_in: int = 0
    refused_in: int = 0
    """The first refused call that held it or its result."""

    @property
    def may_end(self) -> bool:
        """Whether the code need not go on from it: it is structured output, or was cut short."""
        known = details_of(self.call)
        continued = self.came_back or self.result or self.refused_in
        return (known.tool_choice.forced and not continued) or known.api.stop_reason(self.call.response) == "max_tokens"

    def __str__(self) -> str:
        id = clip(self.part.id) or "no id"
        return f"{signature(self.part.name, self.part.input)} [{id}] from call {self.call.number}"

    def but(self) -> str:
        return f", except in call {self.refused_in}, which was refused" if self.refused_in else ""


def call_count(calls: Sequence[Call], exactly: int | None, at_most: int | None) -> str | None:
    if exactly is not None and len(calls) != exactly:
        wanted = count(exactly, "call")
    elif at_most is not None and len(calls) > at_most:
        wanted = f"at most {count(at_most, 'call')}"
    else:
        return None
    retries, refused = sum(call.retry > 0 for call in calls), sum(details_of(call).refused for call in calls)
    among = [count(retries, "retry", "retries")] * bool(retries) + [f"{refused:,} refused"] * bool(refused)
    return f"expected {wanted}, and the code made {len(calls):,}" + (f" ({', '.join(among)})" if among else "")


def tool_ids(calls: Sequence[Call], ids: Iterable[str] | None) -> str | None:
    if not (uses := _uses(calls)):
        return f"no tool call was served in {count(len(calls), 'call')}, so there are no ids to check"
    wrong = [f"{use} was never answered{use.but()}" for use in uses if use.result is None and not use.may_end]
    wrong += [f"{use} was answered more than once in call {use.doubled_in}" for use in uses if use.doubled_in]
    if wrong:
        capped = len(calls) > 1 and all(use.call is calls[-1] for use in uses if use.result is None or use.doubled_in)
        advice = "\nIf the loop was right to stop there, as at a cap on steps, leave this assertion out." * capped
        return _listed("expected one result for each tool call, by its id:", wrong) + advice
    served = [use.part.id for use in uses]
    if ids is None or (set(served) == ids if isinstance(ids, set | frozenset) else served == list(ids)):
        return None
    return f"expected the tool ids {_names(ids)}, and those served were {_names(served)}"


def replay_order(calls: Sequence[Call]) -> str | None:
    uses = [use for use in _uses(calls) if use.came_back or not use.may_end]
    if not uses:
        return f"no turn with tool calls had to come back in {count(len(calls), 'call')}, so there is nothing to check"
    altered: dict[str, str] = {}
    for call in calls:
        for problem in details_of(call).altered_turns:
            altered.setdefault(problem.message, f"call {call.number}, at {problem.path}: {clip(problem.message, 400)}")
    wrong = [*altered.values(), *(f"{use} never came back{use.but()}" for use in uses if not use.came_back)]
    return _listed("expected each turn with tool calls to come back unchanged and in order:", wrong) if wrong else None


def tool_called(calls: Sequence[Call], name: str, input: Any, result: str | None, is_error: bool | None) -> str | None:
    uses = _uses(calls)
    misses = []
    for use in (use for use in uses if use.part.name == name):
        if use.result is None:
            misses.append(f"{use} was never answered{use.but()}")
        elif input is not None and use.part.input != input:
            misses.append(f"{use} has another input")
        elif result is not None and not holds(use.result.text, result):
            misses.append(f"{use} has another result: {clip(use.result.text) or '(empty)'}")
        elif is_error is not None and use.result.is_error != is_error:
            misses.append(f"{use} has {'a result that is no' if is_error else 'a result that is an'} error")
        else:
            return None
    given = {"input": input, "result": result, "is_error": is_error}
    terms = ", ".join(f"{key}={clip(repr(value))}" for key, value in given.items() if value is not None)
    wanted = f"expected an answered call to {clip(name)}{f' with {terms}' if terms else ''}"
    if misses:
        return _listed(f"{wanted}:", misses)
    near = suggest(name, dict.fromkeys(clip(use.part.name) for use in uses))
    return f"{wanted}, and none was served. {near}".rstrip()


def tool_order(calls: Sequence[Call], names: Sequence[str]) -> str | None:
    answered = sorted((use for use in _uses(calls) if use.result), key=lambda use: use.answered_at)
    sent = [use.part.name for use in answered]
    if sent == list(names):
        return None
    same = shared_length(sent, names)
    start = max(same - 3, 0)
    lines = [f"expected: {_names(names, start)}", f"sent:     {_names(sent, start)}"]
    return _listed(f"the order of tool results differs at result {same + 1}:", lines)


def token_budget(calls: Sequence[Call], input_tokens: int | None, output_tokens: int | None) -> str | None:
    usages = [call.usage for call in calls]
    wrong = []
    for kind, budget, spent in (
        ("input", input_tokens, [usage.total_input_tokens for usage in usages]),
        ("output", output_tokens, [usage.output_tokens for usage in usages]),
    ):
        if budget is not None and sum(spent) > budget:
            guessed = " (estimated)" * (kind == "input" and any(details_of(call).estimated for call in calls))
            line = f"expected at most {budget:,} {kind} tokens, and {count(len(calls), 'call')} took {sum(spent):,}"
            most = (
                f"; the largest is call {calls[spent.index(max(spent))].number}, with {max(spent):,}" if spent else ""
            )
            wrong.append(line + guessed + most)
    return "\n".join(wrong) or None


def _uses(calls: Sequence[Call]) -> list[_Use]:
    """Follow each served tool call through the later requests. Every request repeats the results before it."""
    uses: list[_Use] = []
    by_key: dict[str, list[_Use]] = {}
    for call in calls:
        details = details_of(call)
        if uses and details.refused:
            _note_refusal(call, by_key)
        elif uses:
            _follow(call, by_key)
        if details.served:
            for part in details.served.calls:
                uses.append(_Use(call, part))
                by_key.setdefault(part.key, []).append(uses[-1])
    return uses


def _note_refusal(call: Call, by_key: dict[str, list[_Use]]) -> None:
    conversation = details_of(call).conversation()
    for part in (*conversation.calls, *conversation.results):
        for use in by_key.get(part.key, ()):
            use.refused_in = use.refused_in or call.number


def _follow(call: Call, by_key: dict[str, list[_Use]]) -> None:
    """Note which of the served tool calls this request replays, and which it answers."""
    details = details_of(call)
    conversation = details.conversation()
    first_new = len(conversation.results) - details.new_results
    replayed = Counter(part.key for part in conversation.calls)
    answers = Counter(part.key for part in conversation.results if not part.provisional)
    for position, result in enumerate(conversation.results):
        # Several calls can have one key. Then only a new result answers, and it answers the oldest.
        uses = by_key.get(result.key, [])
        is_new = position >= first_new and not call.retry
        waiting = next((use for use in uses if use.result is None), None)
        if waiting and (is_new or len(uses) == 1):
            waiting.result = result
            waiting.answered_at = (call.number, position)
    for key in by_key.keys() & (replayed.keys() | answers.keys()):
        uses = by_key[key]
        for use in uses:
            if key in replayed and (len(uses) == 1 or use.result is not None):
                use.came_back = True
        if answers[key] > max(replayed[key], 1):
            uses[-1].doubled_in = uses[-1].doubled_in or call.number


def _names(names: Iterable[str], start: int = 0) -> str:
    every = [clip(str(name)) for name in names]
    shown = ["..."] * bool(start) + every[start:][:_MAX_LISTED] + ["..."] * (len(every) > start + _MAX_LISTED)
    return f"[{', '.join(shown)}]"


def _listed(title: str, lines: list[str]) -> str:
    more = [f"... and {len(lines) - _MAX_LISTED:,} more"] * (len(lines) > _MAX_LISTED)
    return "\n  ".join([title, *lines[:_MAX_LISTED], *more])

"""The checks behind a tape's assertions. Each returns what is wrong, or None."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from harness.transcript import signature
from mock_server.call import Call, notes
from mock_server.cassette.conditions import holds
from mock_server.cassette.difference import shared_length
from mock_server.conversation import Part
from mock_server.wording import clip, count, suggest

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
        known = notes(self.call)
        continued = self.came_back or self.result or self.refused_in
        return (known.forced and not continued) or known.api.stop_reason(self.call.response) == "max_tokens"

    def __str__(self) -> str:
        return f"{signature(self.part.name, self.part.input)} [{clip(self.part.id)}] from call {self.call.number}"

    def but(self) -> str:
        return f", except in call {self.refused_in}, which was refused" if self.refused_in else ""


def call_count(calls: Sequence[Call], exactly: int | None, at_most: int | None) -> str | None:
    if exactly is not None and len(calls) != exactly:
        wanted = count(exactly, "call")
    elif at_most is not None and len(calls) > at_most:
        wanted = f"at most {count(at_most, 'call')}"
    else:
        return None
    retries, refused = sum(call.retry > 0 for call in calls), sum(notes(call).refused for call in calls)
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
        for problem in notes(call).alterations:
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
            guessed = " (estimated)" * (kind == "input" and any(notes(call).estimated for call in calls))
            line = f"expected at most {budget:,} {kind} tokens, and {count(len(calls), 'call')} took {sum(spent):,}"
            most = (
                f"; the largest is call {calls[spent.index(max(spent))].number}, with {max(spent):,}" if spent else ""
            )
            wrong.append(line + guessed + most)
    return "\n".join(wrong) or None


def _uses(calls: Sequence[Call]) -> list[_Use]:
    """Follow each served tool call through the later requests. Every request repeats the results before it."""
    uses: list[_Use] = []
    by_id: dict[str, list[_Use]] = {}
    for call in calls:
        if uses:
            _follow(call, by_id)
        served = notes(call).served
        for part in served.calls if served else ():
            uses.append(_Use(call, part))
            by_id.setdefault(part.id, []).append(uses[-1])
    return uses


def _follow(call: Call, by_id: dict[str, list[_Use]]) -> None:
    known = notes(call)
    c = known.conversation()
    if known.refused:
        for part in (*c.calls, *c.results):
            for use in by_id.get(part.id, ()):
                use.refused_in = use.refused_in or call.number
        return
    replayed, answers = Counter(part.id for part in c.calls), Counter(part.id for part in c.results)
    for position, result in enumerate(c.results):
        if not (same_id := by_id.get(result.id)):
            continue
        if result.raw.get("status") == "running":  # It may be answered again.
            answers[result.id] -= 1
        # A script can give one id to several calls. Then only a new result answers, and it answers the oldest.
        is_new = position >= len(c.results) - known.new_results and not call.retry
        waiting = next((use for use in same_id if use.result is None), None)
        if waiting and (is_new or len(same_id) == 1):
            waiting.result, waiting.answered_at = result, (call.number, position)
    for id in by_id.keys() & (replayed.keys() | answers.keys()):
        same_id = by_id[id]
        for use in same_id:
            use.came_back |= id in replayed and (len(same_id) == 1 or use.result is not None)
        if answers[id] > max(replayed[id], 1):
            same_id[-1].doubled_in = same_id[-1].doubled_in or call.number


def _names(names: Iterable[str], start: int = 0) -> str:
    every = [clip(str(name)) for name in names]
    shown = ["..."] * bool(start) + every[start:][:_MAX_LISTED] + ["..."] * (len(every) > start + _MAX_LISTED)
    return f"[{', '.join(shown)}]"


def _listed(title: str, lines: list[str]) -> str:
    more = [f"... and {len(lines) - _MAX_LISTED:,} more"] * (len(lines) > _MAX_LISTED)
    return "\n  ".join([title, *lines[:_MAX_LISTED], *more])

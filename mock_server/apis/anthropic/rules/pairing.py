"""Rules that pair each tool call with its result."""

from collections.abc import Iterator, Sequence

from mock_server.apis.anthropic.rules.places import at_place, irregular_blocks
from mock_server.apis.pairing import ANSWER_EVERY_CALL, stray_result_hint, unanswered_hint
from mock_server.conversation import Conversation, Part, Turn
from mock_server.rules import DISPUTED, STRONG, THIN, Finding, Findings, Rules

rules = Rules()

_NO_TURN = Turn("", 0, [], [], [])
_UNIQUE = "`tool_use` ids must be unique"


def _exchanges(c: Conversation) -> Iterator[tuple[list[Part], Turn]]:
    """The calls of each turn with the turn that follows, unless that plainly answers a single call."""
    calls: list[Part] = []
    for turn in c.turns:
        if turn.role == "system":
            continue
        results = turn.results
        if (calls or results) and not (len(calls) == len(results) == 1 and turn.parts[0].id == calls[0].id):
            yield calls, turn
        calls = turn.calls
    if calls:
        yield calls, _NO_TURN


def _still_running(c: Conversation) -> set[str]:
    """A call whose result says `running` may be answered again later."""
    blocks = irregular_blocks(c, "tool_result")
    return {str(block.get("tool_use_id")) for _, block in blocks if block.get("status") == "running"}


def _missing(calls: Sequence[Part], results: Sequence[Part]) -> list[Part]:
    answered = {result.id for result in results}
    return [call for call in calls if call.id not in answered]


def _repeated(parts: Sequence[Part]) -> Iterator[Part]:
    seen: set[str] = set()
    for part in parts:
        if part.id in seen:
            yield part
        seen.add(part.id)


def _unanswered(calls: Sequence[Part], place: Part, hint: str = "") -> Finding:
    return Finding(
        place.at,
        f"messages.{calls[0].at[1]}: `tool_use` ids were found without `tool_result` blocks immediately after: "
        f"{', '.join(call.id for call in calls)}. Each `tool_use` block must have a corresponding `tool_result` "
        "block in the next message.",
        hint=hint,
    )


@rules.reject("anthropic-duplicate-tool-use-id", STRONG, "Append the assistant reply once, and not once for each call.")
def duplicate_id(c: Conversation) -> Findings:
    """Two tool calls in one turn share an id."""
    for turn in c.turns:
        if len(turn.calls) > 1:
            yield from (at_place(call.at, _UNIQUE) for call in _repeated(turn.calls))


@rules.reject("anthropic-tool-result-without-use", STRONG, "Append the assistant reply before its results.")
def result_without_use(c: Conversation) -> Findings:
    """A tool result answers no call of the assistant turn just before it."""
    for calls, turn in _exchanges(c) if c.results else ():
        called = {call.id for call in calls}
        strays = [result for result in turn.results if result.id not in called]
        running = _still_running(c) if strays else ()
        for result in strays:
            if result.id not in running and not (c.partial and turn is c.turns[0]):
                append = "`messages.append({'role': 'assistant', 'content': reply.content})`"
                unanswered = _missing(calls, turn.results)
                yield at_place(
                    result.at,
                    f"unexpected `tool_use_id` found in `tool_result` blocks: {result.id}. Each `tool_result` block "
                    "must have a corresponding `tool_use` block in the previous message.",
                    stray_result_hint(c, result, unanswered, append=append, id_key="`tool_use_id=block.id`"),
                )


@rules.reject("anthropic-tool-use-without-result", STRONG, f"{ANSWER_EVERY_CALL}, all in the next user message.")
def use_without_result(c: Conversation) -> Findings:
    """A tool call has no result in the user turn that follows it. Results split over several messages warn."""
    for calls, turn in _exchanges(c) if c.calls else ():
        if missing := _missing(calls, turn.results):
            yield _unanswered(missing, missing[0], unanswered_hint(c, missing[0]))
        elif calls and (last := turn.results[-1]).at[1] != turn.results[0].at[1]:
            hint = "Send all the results of one reply in a single user message."
            yield at_place(last.at, "the results of one turn are split over several messages", hint, doubtful=True)


@rules.reject("anthropic-duplicate-tool-result", STRONG, "Send each result once.")
def duplicate_result(c: Conversation) -> Findings:
    """Two results in one turn answer the same call."""
    for turn in c.turns:
        if len(turn.results) > 1:
            for result in _repeated(turn.results):
                if result.id not in _still_running(c):
                    found = f"Found multiple `tool_result` blocks with id: {result.id}"
                    yield at_place(result.at, f"each tool_use must have a single result. {found}")


@rules.reject(
    "anthropic-tool-result-not-first", THIN, "Put the tool results first in the message, and text after them."
)
def result_not_first(c: Conversation) -> Findings:
    """Another block comes before a tool result in its turn."""
    for calls, turn in _exchanges(c) if c.results else ():
        leading = next((n for n, part in enumerate(turn.parts) if part.kind != "tool_result"), None)
        if leading is not None and (late := _missing(calls, turn.parts[:leading])):
            yield _unanswered(late, turn.parts[leading])


@rules.warn("anthropic-tool-use-id-reused-across-turns", DISPUTED, "Append each reply once; give no two calls one id.")
def id_reused(c: Conversation) -> Findings:
    """A tool call's id appears again in a later turn."""
    if len(c.calls) > 1:
        yield from (at_place(call.at, _UNIQUE) for call in _repeated(c.calls))

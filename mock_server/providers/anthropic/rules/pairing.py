"""Rules that pair each tool call with its result."""

from collections.abc import Iterator, Sequence

from looptape.mock_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, stray_result_hint, unanswered_hint
from looptape.mock_server.checks.rules import DISPUTED, STRONG, THIN, TOOL_TURNS, Finding, Findings, RuleTable
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.providers.anthropic.rules.places import at_place, irregular_blocks

rules = RuleTable()

_UNIQUE = "`tool_use` ids must be unique"


def _still_running(conversation: Conversation) -> set[str]:
    """A call whose result says `running` may be answered again later."""
    blocks = irregular_blocks(conversation, "tool_result")
    return {str(block.get("tool_use_id")) for _, block in blocks if block.get("status") == "running"}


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


@rules.reject(
    "anthropic-duplicate-tool-use-id",
    STRONG,
    "Append the assistant reply once, and not once for each call.",
    TOOL_TURNS,
)
def duplicate_id(conversation: Conversation) -> Findings:
    """Two tool calls in one turn share an id."""
    for calls, _ in conversation.unpaired:
        yield from (at_place(call.at, _UNIQUE) for call in _repeated(calls))


@rules.reject("anthropic-tool-result-without-use", STRONG, "Append the assistant reply before its results.", TOOL_TURNS)
def result_without_use(conversation: Conversation) -> Findings:
    """A tool result answers no call of the assistant turn just before it."""
    running = _still_running(conversation)
    for calls, turn in conversation.unpaired:
        called = {call.id for call in calls}
        for result in turn.results:
            if (
                result.id not in called
                and result.id not in running
                and not (conversation.partial and turn is conversation.turns[0])
            ):
                append = "`messages.append({'role': 'assistant', 'content': reply.content})`"
                unanswered = lacking_results(calls, turn.results)
                yield at_place(
                    result.at,
                    f"unexpected `tool_use_id` found in `tool_result` blocks: {result.id}. Each `tool_result` block "
                    "must have a corresponding `tool_use` block in the previous message.",
                    stray_result_hint(conversation, result, unanswered, append=append, id_key="`tool_use_id=block.id`"),
                )


@rules.reject(
    "anthropic-tool-use-without-result", STRONG, f"{ANSWER_EVERY_CALL}, all in the next user message.", TOOL_TURNS
)
def use_without_result(conversation: Conversation) -> Findings:
    """A tool call has no result in the user turn that follows it. Results split over several messages warn."""
    for calls, turn in conversation.unpaired:
        if missing := lacking_results(calls, turn.results):
            yield _unanswered(missing, missing[0], unanswered_hint(conversation, missing[0]))
        elif calls and (last := turn.results[-1]).at[1] != turn.results[0].at[1]:
            hint = "Send all the results of one reply in a single user message."
            yield at_place(last.at, "the results of one turn are split over several messages", hint, doubtful=True)


@rules.reject("anthropic-duplicate-tool-result", STRONG, "Send each result once.", TOOL_TURNS)
def duplicate_result(conversation: Conversation) -> Findings:
    """Two results in one turn answer the same call."""
    running = _still_running(conversation)
    for _, turn in conversation.unpaired:
        for result in _repeated(turn.results):
            if result.id not in running:
                found = f"Found multiple `tool_result` blocks with id: {result.id}"
                yield at_place(result.at, f"each tool_use must have a single result. {found}")


@rules.reject(
    "anthropic-tool-result-not-first",
    THIN,
    "Put the tool results first in the message, and text after them.",
    TOOL_TURNS,
)
def result_not_first(conversation: Conversation) -> Findings:
    """Another block comes before a tool result in its turn."""
    for calls, turn in conversation.unpaired:
        leading = next((n for n, part in enumerate(turn.parts) if part.kind != "tool_result"), None)
        if turn.results and leading is not None and (late := lacking_results(calls, turn.parts[:leading])):
            yield _unanswered(late, turn.parts[leading])


@rules.warn(
    "anthropic-tool-use-id-reused-across-turns",
    DISPUTED,
    "Append each reply once; give no two calls one id.",
    TOOL_TURNS,
)
def id_reused(conversation: Conversation) -> Findings:
    """A tool call's id appears again in a later turn."""
    yield from (at_place(call.at, _UNIQUE) for call in _repeated(conversation.calls))

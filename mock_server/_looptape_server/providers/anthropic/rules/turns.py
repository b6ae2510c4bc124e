"""Rules on empty turns, on how the history ends, and on system messages within it."""

from itertools import pairwise

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.model.memory import pause_key
from _looptape_server.providers.anthropic.rules.places import at_place, resumes
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import as_text, objects

rules: RuleTable = RuleTable()

_NON_EMPTY = "text content blocks must be non-empty"
_NON_BLANK = "text content blocks must contain non-whitespace text"


def _prefill(conversation: Conversation) -> Part | None:
    """Return the text that the model is asked to go on from. A turn that is resumed or summarized has none."""
    if not conversation.turns or conversation.turns[-1].role != "assistant":
        return None
    if resumes(conversation) or conversation.body.get("compaction") is not None:
        return None
    parts = conversation.turns[-1].parts
    if not parts or parts[-1].kind != "text" or any(part.kind == "other" for part in parts):
        return None
    if conversation.context.memory.get(pause_key(parts[-1])):
        return None
    return parts[-1]


def _instructs(turn: Turn) -> bool:
    """True for a system message with content. One without is a directive, which may stand anywhere."""
    return turn.role == "system" and bool(turn.parts)


@rules.reject("anthropic-messages-empty", STRONG, "Send at least one user message.")
def messages_empty(conversation: Conversation) -> Findings:
    """`messages` is empty."""
    if not conversation.items and not conversation.partial:
        yield at_place(("messages",), "at least one message is required")


@rules.reject("anthropic-system-role-first", STRONG, "Pass the system prompt as `system=`, and not as a message.")
def system_first(conversation: Conversation) -> Findings:
    """The first message has the role `system`."""
    if conversation.partial or not conversation.turns:
        return
    first = conversation.turns[0]
    if first.role == "system" and first.text:
        yield at_place(("messages", 0), "use the top-level 'system' parameter for the initial system prompt")


@rules.reject("anthropic-system-role-unsupported", THIN, "Put the text in `system=` or in a user message.")
def system_unsupported(conversation: Conversation) -> Findings:
    """A later message has the role `system`, on a model up to 4.7."""
    if facts(conversation.model).system_role is not False:
        return
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is dict and message.get("role") == "system" and message.get("content"):
            yield Finding(("messages", i), "role 'system' is not supported on this model")


@rules.reject("anthropic-system-role-placement", THIN, "Put a system message directly after a user message.")
def system_placement(conversation: Conversation) -> Findings:
    """A system message comes before a user message, or after an assistant message."""
    if not facts(conversation.model).system_role:
        return
    anywhere = "the directive-only form (content: [] with output_config) is accepted at any position"
    for before, after in pairwise(conversation.unchecked.turns):
        if after.role == "user" and _instructs(before):
            must = "must precede an 'assistant' message or end the array"
            yield at_place(before.parts[-1].at[:2], f"role 'system' {must}; {anywhere}")
        elif before.role == "assistant" and _instructs(after) and before.parts and before.parts[-1].kind != "other":
            must = "must follow a 'user' message or an 'assistant' message ending in a server tool result"
            yield at_place(after.parts[0].at[:2], f"role 'system' {must}; {anywhere}")


@rules.reject(
    "anthropic-empty-user-turn",
    STRONG,
    "Send no user message when there is nothing in it. A loop does this when it expects tool calls after every stop "
    "reason but `end_turn`: go on with results only after `tool_use`.",
)
def empty_user_turn(conversation: Conversation) -> Findings:
    """A user turn has no content."""
    for turn in conversation.unchecked.turns:
        if not turn.parts and turn.role == "user":
            yield at_place(("messages", turn.start), "user messages must have non-empty content")


@rules.reject("anthropic-empty-text-block", STRONG, "Leave out a text block when its text is empty.")
def empty_text(conversation: Conversation) -> Findings:
    """A text block is empty. In an earlier user turn or a final assistant turn, one with no cache marker only warns."""
    for k, block in enumerate(objects(conversation.system)):
        if block.get("text") == "":
            yield Finding(("system", k), f"system: {_NON_EMPTY}")
    for turn in conversation.unchecked.turns:
        for part in turn.parts:
            if part.kind != "text" or part.value != "":
                continue
            if part.raw.get("cache_control"):
                yield at_place(part.at, "cache_control cannot be set for empty text blocks", inside="text")
            earlier_user_turn = turn.role == "user" and turn is not conversation.last_turn("user")
            final_other_turn = turn.role != "user" and turn is conversation.turns[-1]
            yield Finding(part.at, f"messages: {_NON_EMPTY}", doubtful=earlier_user_turn or final_other_turn)


@rules.reject("anthropic-whitespace-only-text", THIN, "Send no message, and no system prompt, that is only whitespace.")
def whitespace_only(conversation: Conversation) -> Findings:
    """The system prompt or the last user turn is only whitespace. In other turns, this only warns."""
    if as_text(conversation.system).isspace():
        yield Finding(("system",), f"system: {_NON_BLANK}")
    for turn in conversation.unchecked.turns:
        if turn.calls or turn.results or not turn.parts:
            continue
        if all(part.kind == "text" and as_text(part.value).isspace() for part in turn.parts):
            is_last = turn is conversation.last_turn("user")
            yield Finding(turn.parts[0].at, f"messages: {_NON_BLANK}", doubtful=not is_last)


@rules.reject(
    "anthropic-prefill-unsupported",
    STRONG,
    "End the history with a user message. After a reply with no tool calls, stop or ask something new.",
)
def prefill_unsupported(conversation: Conversation) -> Findings:
    """The history ends with assistant text, on 4.6 and later, and is not being compacted, resumed or retried."""
    if conversation.body.get("fallback_credit_token"):
        return
    if (prefill := _prefill(conversation)) and facts(conversation.model).prefill is False:
        message = "This model does not support assistant message prefill."
        yield Finding(prefill.at, f"{message} The conversation must end with a user message.")


@rules.reject("anthropic-prefill-trailing-whitespace", STRONG, "Strip the end of the text: `text.rstrip()`.")
def prefill_whitespace(conversation: Conversation) -> Findings:
    """The history ends with assistant text that ends in whitespace."""
    if (prefill := _prefill(conversation)) and facts(conversation.model).prefill and prefill.text[-1:].isspace():
        yield Finding(prefill.at, "messages: final assistant content cannot end with trailing whitespace")

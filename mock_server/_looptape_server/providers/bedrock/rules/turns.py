"""Rules on messages and their order. Most depend on the family of the model."""

from itertools import groupby, pairwise

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.bedrock.rules.places import dotted
from _looptape_server.providers.bedrock.usage import family
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import as_object

rules: RuleTable = RuleTable()

_FROM_THE_MODEL = "The model returned the following errors: "
_REFUSE_BLANKS = ("claude", "nova", "llama", "deepseek", "ai21", "cohere")
_START_WITH_USER = ("nova", "llama", "pixtral", "cohere", "ai21", "writer")
_RESULTS_STAND_ALONE = ("llama", "pixtral", "writer")


@rules.reject("converse-empty-content", STRONG, "Keep a reply with no content out of the history.")
def empty_content(conversation: Conversation) -> Findings:
    """A message has no content."""
    for turn in conversation.unchecked.turns:
        if not turn.parts:
            yield Finding(
                ("messages", turn.start),
                f"The content field in the Message object at messages.{turn.start} is empty. "
                "Add a ContentBlock object to the content field and try again.",
            )


@rules.reject("converse-blank-text", STRONG, "Leave out a text block that is empty, and a message that has only such.")
def blank_text(conversation: Conversation) -> Findings:
    """On most families, a text block is empty, or a message has nothing but whitespace."""
    name = family(conversation.model)
    if name not in _REFUSE_BLANKS:
        return
    for turn in conversation.unchecked.turns:
        blanks = [part for part in turn.parts if part.kind == "text" and not part.text.strip()]
        for part in blanks:
            if part.text and len(blanks) < len(turn.parts):
                continue
            if name == "claude" and part.text:
                message = f"{_FROM_THE_MODEL}messages: text content blocks must contain non-whitespace text"
            elif name == "claude" and len(turn.parts) > 1:
                message = f"{_FROM_THE_MODEL}messages: text content blocks must be non-empty"
            else:
                message = (
                    f"The text field in the ContentBlock object at {dotted(part.at)} is blank. "
                    "Add text to the text field, and try again."
                )
            yield Finding(part.at, message)


@rules.reject("converse-first-message-user", STRONG, "If you trim the history, cut before a question of the user's.")
def first_message_user(conversation: Conversation) -> Findings:
    """There is no message, or on Nova, Llama and some others the first is the assistant's."""
    if conversation.partial:
        return
    message = (
        "A conversation must start with a user message. Try again with a conversation that starts with a user message."
    )
    if not conversation.turns:
        yield Finding(("messages",), message, hint="Send at least one message.")
    elif conversation.turns[0].role == "assistant" and family(conversation.model) in _START_WITH_USER:
        yield Finding(("messages", 0), message)


@rules.reject(
    "converse-result-shares-turn",
    STRONG,
    "Put the text into a result, or send it after the model has replied to the results.",
    needs=(Trait.TOOL_TURNS,),
)
def result_shares_turn(conversation: Conversation) -> Findings:
    """On Llama, Pixtral and Writer, results stand beside text, an image or a document, or in the message next to it."""
    if family(conversation.model) not in _RESULTS_STAND_ALONE:
        return
    for _, run in groupby(conversation.turns, lambda turn: turn.role):
        parts = [part for turn in run for part in turn.parts]
        others = [part for part in parts if not part.raw.keys().isdisjoint(("text", "image", "document"))]
        if others and any(part.kind == "tool_result" for part in parts):
            why = "Conversation blocks and tool result blocks cannot be provided in the same turn."
            yield Finding(others[0].at, f"{dotted(others[0].at[:3])}: {why}")


@rules.reject("converse-prefill-unsupported", STRONG, "End the history with a user message.")
def prefill_unsupported(conversation: Conversation) -> Findings:
    """From Claude 4.6 on, the assistant's text ends the history."""
    if not conversation.turns or facts(conversation.model).prefill is not False:
        return
    last = conversation.turns[-1]
    if last.role == "assistant" and last.parts and last.parts[-1].kind == "text":
        yield Finding(
            ("messages", last.start),
            f"{_FROM_THE_MODEL}This model does not support assistant message prefill. "
            "The conversation must end with a user message.",
        )


@rules.reject(
    "converse-reasoning-signature-missing",
    STRONG,
    "Send reasoning back with its signature. In a stream, that comes in a delta of its own.",
    needs=(Trait.THOUGHTS,),
)
def signature_missing(conversation: Conversation) -> Findings:
    """On Claude, a reasoning block has no signature."""
    if family(conversation.model) == "claude":
        for thought in conversation.unchecked.thoughts:
            if "reasoningText" in as_object(thought.raw["reasoningContent"]) and not thought.signature:
                yield Finding(thought.at, f"{_FROM_THE_MODEL}{dotted(thought.at)}.thinking.signature: Field required")


@rules.reject(
    "converse-thinking-forced-tool",
    THIN,
    "Leave `toolChoice` out, or turn thinking off.",
    needs=("toolConfig",),
)
def thinking_forced_tool(conversation: Conversation) -> Findings:
    """On Claude, thinking is enabled and a call is forced."""
    if conversation.thinking and conversation.tool_choice.forced and family(conversation.model) == "claude":
        message = f"{_FROM_THE_MODEL}Thinking may not be enabled when tool_choice forces tool use."
        yield Finding(("toolConfig", "toolChoice"), message)


@rules.warn("converse-role-alternation", DISPUTED, "Join consecutive messages of one role into one.")
def role_alternation(conversation: Conversation) -> Findings:
    """Two messages in a row have the same role."""
    for earlier, turn in pairwise(conversation.turns):
        if earlier.role == turn.role != "system":
            yield Finding(
                ("messages", turn.start),
                "A conversation must alternate between user and assistant roles. Make sure the conversation "
                "alternates between user and assistant roles and try again.",
            )

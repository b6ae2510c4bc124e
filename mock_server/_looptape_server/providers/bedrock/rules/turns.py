"""Rules on messages and their order. Most depend on the family of the model."""

from itertools import groupby, pairwise

from _looptape_server.checks.rules import DISPUTED, STRONG, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.bedrock.models import model_of
from _looptape_server.providers.bedrock.rules.places import FROM_THE_MODEL, dotted
from _looptape_server.wire.json_values import as_object

rules: RuleTable = RuleTable()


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
    model = model_of(conversation.model)
    if model.takes_blank_text:
        return
    for turn in conversation.unchecked.turns:
        blanks = [part for part in turn.parts if part.kind == "text" and not part.text.strip()]
        for part in blanks:
            if part.text and len(blanks) < len(turn.parts):
                continue
            if model.is_claude and part.text:
                message = f"{FROM_THE_MODEL}messages: text content blocks must contain non-whitespace text"
            elif model.is_claude and len(turn.parts) > 1:
                message = f"{FROM_THE_MODEL}messages: text content blocks must be non-empty"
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
    elif conversation.turns[0].role == "assistant" and not model_of(conversation.model).may_speak_first:
        yield Finding(("messages", 0), message)


@rules.reject(
    "converse-result-shares-turn",
    STRONG,
    "Put the text into a result, or send it after the model has replied to the results.",
    needs=(Trait.TOOL_TURNS,),
)
def result_shares_turn(conversation: Conversation) -> Findings:
    """On Llama, Pixtral and Writer, results stand beside text, an image or a document, or in the message next to it."""
    if not model_of(conversation.model).results_stand_alone:
        return
    for _, run in groupby(conversation.turns, lambda turn: turn.role):
        parts = [part for turn in run for part in turn.parts]
        others = [part for part in parts if not part.raw.keys().isdisjoint(("text", "image", "document"))]
        if others and any(part.kind == "tool_result" for part in parts):
            why = "Conversation blocks and tool result blocks cannot be provided in the same turn."
            yield Finding(others[0].at, f"{dotted(others[0].at[:3])}: {why}")


@rules.reject(
    "converse-reasoning-signature-missing",
    STRONG,
    "Send reasoning back with its signature. In a stream, that comes in a delta of its own.",
    needs=(Trait.THOUGHTS,),
)
def signature_missing(conversation: Conversation) -> Findings:
    """On Claude, a reasoning block has no signature."""
    if model_of(conversation.model).is_claude:
        for thought in conversation.unchecked.thoughts:
            if "reasoningText" in as_object(thought.raw["reasoningContent"]) and not thought.signature:
                yield Finding(thought.at, f"{FROM_THE_MODEL}{dotted(thought.at)}.thinking.signature: Field required")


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

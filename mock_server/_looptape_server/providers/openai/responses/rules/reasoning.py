"""Rules on the settings for reasoning, and on reasoning items that come back."""

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.openai.findings import missing, too_many, unsupported, unsupported_value
from _looptape_server.providers.openai.models import facts
from _looptape_server.providers.openai.responses.rules.places import is_sent_as
from _looptape_server.wire.json_values import as_list, as_number, as_object, as_text, objects

rules: RuleTable = RuleTable()

_SAMPLING = ("temperature", "top_p")


def _effort(conversation: Conversation) -> str:
    return as_text(as_object(conversation.body.get("reasoning")).get("effort"))


@rules.reject("responses-effort-unsupported", STRONG, "Leave `reasoning` out for this model.", needs=("reasoning",))
def effort_unsupported(conversation: Conversation) -> Findings:
    """`reasoning.effort` is a level that the model lacks, or the model does not reason."""
    effort = _effort(conversation)
    levels = facts(conversation.model).efforts
    if not effort or levels is None or effort in levels:
        return
    if levels:
        why = f"'{effort}' is not supported with the '{conversation.model}' model"
        yield unsupported_value(("reasoning", "effort"), why, levels)
    else:
        yield unsupported(("reasoning", "effort"))


# github.com/dimagi/open-chat-studio/issues/2583
@rules.reject("responses-tool-needs-effort", THIN, "Raise `reasoning.effort` to `low`.", needs=("reasoning",))
def tool_needs_effort(conversation: Conversation) -> Findings:
    """File search is offered at the effort `minimal`."""
    tools = objects(conversation.body.get("tools"))
    if _effort(conversation) == "minimal" and any(tool.get("type") == "file_search" for tool in tools):
        message = "The following tools cannot be used with reasoning.effort 'minimal': file_search."
        yield Finding(("tools",), message, "tools")


@rules.reject("responses-sampling-while-reasoning", STRONG, "Leave it out for this model.", needs=_SAMPLING)
def sampling_while_reasoning(conversation: Conversation) -> Findings:
    """`temperature` or `top_p` is changed while the model reasons."""
    if not facts(conversation.model).reasons(_effort(conversation)):
        return
    if as_number(conversation.body.get("temperature")) not in (None, 1):
        yield unsupported(("temperature",))
    if (top_p := as_number(conversation.body.get("top_p"))) is not None and top_p < 0.98:  # Newer models' default.
        yield unsupported(("top_p",))


@rules.reject(
    "responses-foreign-reasoning", THIN, "That reasoning is from another API. Leave it out.", needs=(Trait.THOUGHTS,)
)
def foreign_reasoning(conversation: Conversation) -> Findings:
    """A reasoning item's `encrypted_content` is a signature that this server issued on another API."""
    for thought in conversation.unchecked.thoughts:
        content = as_text(thought.raw.get("encrypted_content"))
        served = conversation.context.memory.get(content)
        if served and served.api != conversation.api:
            message = f"The encrypted content {content[:4]}...{content[-4:]} could not be verified."
            yield Finding(thought.at, message, code="invalid_encrypted_content")


@rules.reject(
    "responses-reasoning-without-summary",
    STRONG,
    "Keep `summary` on a reasoning item, also when it is `[]`.",
    needs=(Trait.THOUGHTS,),
)
def without_summary(conversation: Conversation) -> Findings:
    """A reasoning item has no `summary`."""
    for thought in conversation.unchecked.thoughts:
        if "summary" not in thought.raw and is_sent_as(conversation, thought, "reasoning"):
            yield missing((*thought.at, "summary"))


@rules.warn(
    "responses-reasoning-content", THIN, "Leave out reasoning that another model wrote.", needs=(Trait.THOUGHTS,)
)
def reasoning_content(conversation: Conversation) -> Findings:
    """A reasoning item that this server did not issue has `content`, on one of OpenAI's reasoning models."""
    if facts(conversation.model).default_effort is None:
        return
    for thought in conversation.unchecked.thoughts:
        content = as_list(thought.raw.get("content"))
        if content and not conversation.context.memory.get(thought.signature):
            yield too_many((*thought.at, "content"), len(content), 0)

"""Which served tool calls still need a result. A loop that goes on without one has lost the call."""

from collections.abc import Sequence

from _looptape_server.checks.pairing import lacking_results
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.reply import CUT_SHORT


def agent_of(conversation: Conversation) -> int:
    """Return a number that tells agents apart, by their system prompts and their tools."""
    return hash((conversation.system_text, frozenset(conversation.tools)))


def note_results(conversation: Conversation) -> None:
    """Mark the served calls that a request answers."""
    memory = conversation.context.memory
    new = {result.key for result in conversation.new_results()}
    for result in conversation.fresh.results:
        served = memory.get(result.key)
        # Where calls share a key, an old result answers an earlier one.
        if served and (result.key in new or not served.reissued):
            served.answered.add(result.key)


def is_owed(served: ServedReply, call: Part) -> bool:
    """True if a call has never had a result, and a sound loop would have run it.

    One may skip a call that was cut off or given up, that cannot be parsed, or that repeats an answered one.
    """
    if call.key in served.answered or served.stop_reason in (*CUT_SHORT, "refusal"):
        return False
    if any(part.raw.get("type") == "fallback" for part in served.parts):
        return False
    if isinstance(call.input, str) and call.input and not call.free_text:
        return False
    answered = [(other.name, other.input) for other in served.calls if other.key in served.answered]
    return (call.name, call.input) not in answered


def lost_calls(conversation: Conversation, calls: Sequence[Part], results: Sequence[Part]) -> list[Part]:
    """Return those of a turn's calls that this server served, and that are owed a result which is not here."""
    lost = []
    for call in lacking_results(calls, results):
        served = conversation.context.memory.get(call.key)
        if served and is_owed(served, call) and (results or not _may_end(served, conversation)):
            lost.append(call)
    return lost


def _may_end(served: ServedReply, conversation: Conversation) -> bool:
    """True if a reply may stay with no result at all: it is structured output, or the loop has stopped using tools."""
    return served.forced or conversation.tool_choice.forbidden or served.agent != agent_of(conversation)

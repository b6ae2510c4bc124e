"""Check that a real model could have given a scripted reply. If not, the script has probably gone stale."""

from collections.abc import Iterator

from looptape.mock_server.checks.schemas import input_fault
from looptape.mock_server.model.conversation import Conversation, Part, ToolChoice
from looptape.mock_server.model.problem import Problem, own_problem
from looptape.mock_server.model.reply import Reply
from looptape.mock_server.model.wording import clip, suggest


def check_script_fit(reply: Reply, conversation: Conversation) -> Iterator[Problem]:
    """Yield a warning for each way in which the request rules the reply out."""
    for call in reply.calls:
        if problem := _check_call(call, reply.place, conversation):
            yield problem
    if conflict := _conflict_with(conversation.tool_choice, reply):
        hint = "Mend the script, or `tool_choice`."
        yield own_problem("tool-choice-ignored", f"{reply.place} {conflict}", hint, "tool_choice")


def _check_call(call: Part, place: str, conversation: Conversation) -> Problem | None:
    tool = conversation.tools.get(call.name)
    if tool is None and not conversation.more_tools:
        message = f"{place} calls {call.name!r}, which the request does not offer"
        offered = suggest(call.name, filter(None, conversation.tools)) or "The request offers no tools."
        return own_problem("tool-not-offered", message, f"Mend the script, or offer the tool. {offered}", "tools")
    if tool and tool.schema and isinstance(call.value, dict) and (fault := input_fault(tool.schema, call.value)):
        message = f"the input that {place} gives {call.name!r} breaks its schema: {clip(fault, 200)}"
        return own_problem("tool-input-invalid", message, "Mend the script, or the tool's schema.", "tools")
    return None


def _conflict_with(choice: ToolChoice, reply: Reply) -> str | None:
    """Say how the reply goes against the request's `tool_choice`, if it does."""
    if choice.forced and reply.ending == "end_turn" and all(part.kind != "other" for part in reply.parts):
        return "has no tool call, though `tool_choice` forces one"
    if choice.forced and choice.name and any(call.name != choice.name for call in reply.calls):
        return f"calls another tool than {choice.name!r}, which `tool_choice` forces"
    if choice.forbidden and reply.calls:
        return "calls a tool, though `tool_choice` forbids it"
    return None

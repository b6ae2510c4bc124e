"""Could a real model have given this scripted reply? If not, the script has probably gone stale."""

from collections.abc import Iterator

from mock_server.conversation import Conversation
from mock_server.problem import Problem, own_problem
from mock_server.reply import Reply
from mock_server.schemas import input_fault
from mock_server.wire import as_object, as_text
from mock_server.wording import clip, suggest


def staleness(reply: Reply, c: Conversation) -> Iterator[Problem]:
    calls, choice = reply.calls, c.body.get("tool_choice")
    if not calls and choice is None:
        return
    for call in calls:
        if call.name not in c.tools:
            if not c.more_tools:
                message = f"{reply.place} calls {call.name!r}, which the request does not offer"
                offered = suggest(call.name, filter(None, c.tools)) or "The request offers no tools."
                yield own_problem(
                    "tool-not-offered", message, f"Mend the script, or offer the tool. {offered}", "tools"
                )
        elif isinstance(call.value, dict) and (schema := c.tools[call.name]):
            if fault := input_fault(schema, call.value):
                message = f"the input that {reply.place} gives {call.name!r} breaks its schema: {clip(fault, 200)}"
                yield own_problem("tool-input-invalid", message, "Mend the script, or the tool's schema.", "tools")

    named = as_text(as_object(as_object(choice).get("function", choice)).get("name"))
    if c.forced and reply.ending == "end_turn" and all(part.kind != "other" for part in reply.parts):
        ignored = "has no tool call, though `tool_choice` forces one"
    elif c.forced and named and any(call.name != named for call in calls):
        ignored = f"calls another tool than {named!r}, which `tool_choice` forces"
    elif calls and choice in ("none", {"type": "none"}):
        ignored = "calls a tool, though `tool_choice` forbids it"
    else:
        return
    yield own_problem(
        "tool-choice-ignored", f"{reply.place} {ignored}", "Mend the script, or `tool_choice`.", "tool_choice"
    )

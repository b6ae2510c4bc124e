"""Spell a made-up reply as a cassette does."""

from collections.abc import Sequence
from contextlib import suppress

from _looptape_server.auto.answers import automatic_answer, call_of, callable_tools
from _looptape_server.cassette.yaml_writer import yaml_member
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import JsonObject, decode

_TOOLS_SHOWN = 12
_LONGEST_REPLY = 400


def reply_keys(parts: Sequence[Part], conversation: Conversation) -> JsonObject:
    """Return the keys of a reply that has one text, or some calls."""
    if parts[0].kind == "tool_use":
        calls = [{"name": call.name, "input": call.value} for call in parts]
        return {"tool_use": calls if len(calls) > 1 else calls[0]}
    if conversation.output and not conversation.output.is_bare:
        return {"json": decode(parts[0].text.encode())}
    return {"text": parts[0].text}


def reply_to_paste(conversation: Conversation) -> str:
    """Say what a request offers and asks for, and give replies that would fit it."""
    lines = [_demands(conversation)]
    tools = callable_tools(conversation)
    with suppress(Unanswerable):
        answer = automatic_answer(conversation)
        lines += ["A reply that fits:", _entry(answer, conversation) or "  - auto: true"]
        if tools and answer.kind != "tool_use" and not conversation.new_results():
            if entry := _entry(call_of(tools[0], conversation), conversation):
                lines += ["Or a call, for which your tool will run:", entry]
    return "\n".join(filter(None, lines))


def _demands(conversation: Conversation) -> str:
    sentences = []
    if names := [clip(name) for name in conversation.tools if name]:
        more = f" and {len(names) - _TOOLS_SHOWN} more" if len(names) > _TOOLS_SHOWN else ""
        sentences.append(f"The request offers {', '.join(names[:_TOOLS_SHOWN])}{more}.")
    if conversation.tool_choice.forced:
        sentences.append("It forces a call.")
    elif output := conversation.output:
        sentences.append(f"It asks for JSON{f' that fits {clip(output.names[0])}' if output.names else ''}.")
    return " ".join(sentences)


def _entry(part: Part, conversation: Conversation) -> str:
    """Return a reply as YAML, or nothing if it is too long to show."""
    entry = yaml_member(reply_keys([part], conversation)).rstrip()
    return entry if len(entry) < _LONGEST_REPLY else ""

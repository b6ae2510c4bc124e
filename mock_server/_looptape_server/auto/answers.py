"""Make up an answer in the form that a request demands: text, JSON, or the call that it forces."""

import json
import re
from typing import Any

from _looptape_server.auto.values import Unmet, value_for
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.demands import Tool
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.wording import clip

TEXT = "This answer is made up, and comes from no model."

_TOKENS_IN_TEXT = 12
_OUTPUT_TOOL = re.compile(r"final_result(_\w+)?|final_answer|final_output|set_model_response|json")
"""The names under which pydantic-ai, smolagents, Google's ADK and the AI SDK ask for the answer itself."""
_LAST_TOOL = re.compile(r"[A-Z]\w*|(\w+_)?(done|finish|complete|completion|submit|respond|answer|result|output)(_\w+)?")
"""A class's name, as LangChain and instructor give an output tool, or a word that ends a run."""
_BY_HAND = "Write this reply by hand, or mend the schema."


def automatic_answer(conversation: Conversation, *, flags: bool = False) -> Part:
    """Return a valid answer, which calls a tool only if the request forces one. Raises Unanswerable."""
    if conversation.tool_choice.forced and (name := forced_tool(conversation)):
        return call_of(name, conversation, flags=flags)
    if output := conversation.output:
        value = _value(output.schema or {"type": "object"}, "the output", conversation, flags)
        return Part("text", value if output.is_bare else json.dumps(value, ensure_ascii=False))
    text = "OK" if 0 < conversation.max_output_tokens < _TOKENS_IN_TEXT else TEXT
    for stop in conversation.stop_sequences:
        if stop and isinstance(stop, str):
            text = text.partition(stop)[0]
    return Part("text", text or "OK")


def call_of(name: str, conversation: Conversation, *, flags: bool = False) -> Part:
    """Return a call of a tool, with an input that fits. Raises Unanswerable."""
    tool = conversation.tools.get(name, Tool())
    if tool.takes == "text":
        return Part("tool_use", "example", name=name, free_text=True)
    schema = {"type": "object", **tool.schema} if isinstance(tool.schema, dict) else {"type": "object"}
    return Part("tool_use", _value(schema, f"the tool {clip(name)!r}", conversation, flags), name=name)


def callable_tools(conversation: Conversation) -> list[str]:
    """Return the tools that may be called, and whose input the request describes. A built-in tool's it does not."""
    choice = conversation.tool_choice
    names = {}
    for name, tool in conversation.tools.items():
        is_described = tool.takes != "action" and (tool.schema is not None or tool.kind)
        if tool.name and is_described and not choice.forbidden and (not choice.among or name in choice.among):
            names[id(tool)] = name  # One in a namespace has two names.
    return list(names.values())


def forced_tool(conversation: Conversation) -> str:
    """Return the tool to call where one has to be called: the one that is likeliest to end the run."""
    if conversation.tool_choice.name:
        return conversation.tool_choice.name
    names = callable_tools(conversation)
    likeliest = [*filter(is_output_tool, names), *filter(_LAST_TOOL.fullmatch, reversed(names)), *reversed(names)]
    return likeliest[0] if likeliest else ""


def is_output_tool(name: str) -> bool:
    """True for a framework's own tool that only carries the answer."""
    return _OUTPUT_TOOL.fullmatch(name) is not None


def _value(schema: Any, whose: str, conversation: Conversation, flags: bool) -> Any:
    try:
        return value_for(schema, said=conversation.user_text, flags=flags)
    except Unmet as unmet:
        raise Unanswerable(
            "reply-failed", f"no value was found for the schema of {whose}, at {unmet}", _BY_HAND
        ) from None

"""Does a call fit a `when` or an `expect`?"""

import json
from collections.abc import Iterable

from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import Condition
from _looptape_server.model.wording import clip

_NAMES = {
    "user": "the user's last message",
    "system": "the system prompt",
    "tool_result": "a new tool result",
    "model": "the model",
    "api": "the API",
}


def unmet_condition(conditions: Iterable[Condition], conversation: Conversation) -> str | None:
    """Describe the first condition that a call does not meet. None if it meets them all."""
    for condition in conditions:
        texts = _texts(condition.subject, conversation)
        if not _is_met(condition, texts):
            found = ", ".join(repr(clip(text, 120)) for text in texts[:8] if text) or "none"
            return f"expected {_expectation(condition)}, but got {found}"
    return None


def _is_met(condition: Condition, texts: list[str]) -> bool:
    wanted = condition.wanted
    if not isinstance(wanted, str):
        return any(wanted.search(text) for text in texts)
    if condition.subject == "output" and wanted in ("true", "false"):
        return bool(texts) == (wanted == "true")
    if condition.subject in ("tools", "output"):
        return wanted in texts
    return any(holds(text, wanted) for text in texts)


def _expectation(condition: Condition) -> str:
    wanted = condition.wanted
    shown = repr(wanted) if isinstance(wanted, str) else f"/{wanted.pattern}/"
    if condition.subject == "tools":
        return f"the tools to include {shown}"
    if condition.subject == "output":
        return {"true": "structured output", "false": "no structured output"}.get(str(wanted), f"the output {shown}")
    return f"{_NAMES[condition.subject]} to hold {shown}"


def holds(text: str, wanted: str) -> bool:
    """Return whether `text` contains `wanted`, as it is or as `json.dumps` would escape it in a tool's result."""
    return wanted in text or json.dumps(wanted)[1:-1] in text


def _texts(subject: str, conversation: Conversation) -> list[str]:
    """Return the texts of a call that a condition on this subject looks at."""
    match subject:
        case "user":
            return [conversation.user_text]
        case "system":
            return [conversation.system_text]
        case "tool_result":
            return [result.text for result in conversation.new_results()]
        case "tools":
            return list(conversation.tools)
        case "output":
            output = conversation.structured_output
            return (output.names or ["JSON"]) if output else []
        case "model":
            return [conversation.model]
    return [conversation.api]

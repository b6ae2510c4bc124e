"""Does a call fit a `when` or an `expect`?"""

import json
from collections.abc import Iterable

from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.reply import Condition
from looptape.mock_server.model.wording import clip

_NAMES = {
    "user": "the user's last message",
    "system": "the system prompt",
    "tool_result": "a new tool result",
    "model": "the model",
    "api": "the API",
}


def unmet_condition(conditions: Iterable[Condition], conversation: Conversation) -> str | None:
    """What the first condition that is not met expected, and what came."""
    for condition in conditions:
        subject, wanted = condition.subject, condition.wanted
        texts = _texts(subject, conversation)
        if isinstance(wanted, str):
            met = wanted in texts if subject == "tools" else any(holds(text, wanted) for text in texts)
        else:
            met = any(wanted.search(text) for text in texts)
        if not met:
            how = repr(wanted) if isinstance(wanted, str) else f"/{wanted.pattern}/"
            expected = f"the tools to include {how}" if subject == "tools" else f"{_NAMES[subject]} to hold {how}"
            came = ", ".join(repr(clip(text, 120)) for text in texts[:8] if text) or "none"
            return f"expected {expected}, but got {came}"
    return None


def holds(text: str, wanted: str) -> bool:
    """Also as `json.dumps` escapes it, since that is how a tool's value usually becomes text."""
    return wanted in text or json.dumps(wanted)[1:-1] in text


def _texts(subject: str, conversation: Conversation) -> list[str]:
    match subject:
        case "user":
            return [conversation.user_text]
        case "system":
            return [conversation.system_text]
        case "tool_result":
            return [result.text for result in conversation.new_results()]
        case "tools":
            return list(conversation.tools)
    return [conversation.model if subject == "model" else conversation.api]

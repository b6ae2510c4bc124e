"""Does a call fit a `when` or an `expect`?"""

import json
from collections.abc import Iterable

from mock_server.conversation import Conversation
from mock_server.reply import Condition
from mock_server.wording import clip

_NAMES = {
    "user": "the user's last message",
    "system": "the system prompt",
    "tool_result": "a new tool result",
    "model": "the model",
    "api": "the API",
}


def misfit(conditions: Iterable[Condition], c: Conversation) -> str | None:
    """What the first condition that is not met expected, and what came."""
    for condition in conditions:
        subject, wanted = condition.subject, condition.wanted
        texts = _texts(subject, c)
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


def _texts(subject: str, c: Conversation) -> list[str]:
    match subject:
        case "user":
            return [c.user_text]
        case "system":
            return [c.system_text]
        case "tool_result":
            return [result.text for result in c.new_results()]
        case "tools":
            return list(c.tools)
    return [c.model if subject == "model" else c.api]

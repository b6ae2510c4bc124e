"""Values that both OpenAI APIs write alike."""

from typing import Any

from mock_server.conversation import Part
from mock_server.reply import Usage
from mock_server.wire import as_count, as_object, dumps

CUT_SHORT = ("max_tokens", "model_context_window_exceeded")


def arguments(call: Part) -> str:
    return call.value if isinstance(call.value, str) else dumps(call.value)


def read_usage(usage: Any, input_key: str, output_key: str) -> Usage:
    """OpenAI counts cached tokens within the input; `Usage` counts them apart."""
    counts = as_object(usage)
    details = as_object(counts.get(f"{input_key}_details"))
    read, written = as_count(details.get("cached_tokens")), as_count(details.get("cache_write_tokens"))
    fresh = max(0, as_count(counts.get(input_key)) - read - written)
    return Usage(fresh, as_count(counts.get(output_key)), read, written)


def forces_a_tool(choice: Any) -> bool:
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        return as_object(choice.get("allowed_tools", choice)).get("mode") == "required"
    return choice == "required" or (isinstance(choice, dict) and choice.get("type") in ("function", "custom"))

"""The states of a response that runs in the background."""

from looptape.mock_server.providers.interface import Background
from looptape.mock_server.wire.json_values import JsonObject


def without_result(response: JsonObject, status: str) -> JsonObject:
    """Return a response as it looks while it has no output."""
    return {**response, "status": status, "output": [], "usage": None, "incomplete_details": None}


BACKGROUND = Background(
    is_asked_for=lambda request: request.get("background") is True,
    queued=lambda response: without_result(response, "queued"),
    is_running=lambda response: response.get("status") in ("queued", "in_progress"),
    has_ended=lambda response: response.get("status") in ("completed", "incomplete", "failed", "cancelled"),
)

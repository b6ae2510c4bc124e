"""What the adapters for Anthropic's and OpenAI's SDKs share."""

from typing import Any

from ..values import Json


def to_json(response: Any) -> Json:
    """Turn one of the SDK's models into plain values."""
    fields: Json = response.to_dict(mode="json")
    return fields

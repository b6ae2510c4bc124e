"""Finding the items that a request itself sends, as against those of the stored history that it continues."""

from collections.abc import Iterator
from typing import Any

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.providers.openai.responses.request import input_items, stored_items
from _looptape_server.wire.json_values import JsonObject


def sent_items(conversation: Conversation) -> Iterator[tuple[int, Any]]:
    """Return each item of `input` that has not been checked before, with its index."""
    first = max(0, conversation.checked.items - len(stored_items(conversation.context)))
    return enumerate(input_items(conversation.body)[first:], first)


def sent_objects(conversation: Conversation) -> list[tuple[int, JsonObject]]:
    """Return those of the `sent_items` that are objects."""
    return [(i, item) for i, item in sent_items(conversation) if type(item) is dict]


def is_sent_as(conversation: Conversation, part: Part, kind: str) -> bool:
    """True if `input` spells the part out as an item of this type. False if it is stored, or only named."""
    source, index = part.at[:2]
    return source == "input" and input_items(conversation.body)[int(index)].get("type") == kind

"""Finding the items that a request itself sends, as against those of the stored history that it continues."""

from collections.abc import Iterator

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.providers.openai.responses.request import input_items, stored_items
from _looptape_server.wire.json_values import JsonObject


def sent_objects(conversation: Conversation) -> Iterator[tuple[int, JsonObject]]:
    """Yield each item of `input` that is an object and has not been checked before, with its index."""
    first = max(0, conversation.checked.items - len(stored_items(conversation.context)))
    for i, item in enumerate(input_items(conversation.body)[first:], first):
        if type(item) is dict:
            yield i, item


def is_sent_as(conversation: Conversation, part: Part, kind: str) -> bool:
    """True if `input` spells the part out as an item of this type. False if it is stored, or only named."""
    source, index = part.at[:2]
    return source == "input" and input_items(conversation.body)[int(index)].get("type") == kind

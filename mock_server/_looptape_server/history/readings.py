"""Remember the latest readings of requests, so that the next one in each conversation can go on from there."""

from collections import OrderedDict
from typing import Any

from _looptape_server.model.conversation import Conversation

_REMEMBERED = 32
"""About as many conversations as may take turns without one having to be read from its start."""


class Readings:
    """Finds the reading to go on from by the first item that it left unsettled, which is the same object next time."""

    def __init__(self) -> None:
        self._by_item: OrderedDict[int, Conversation] = OrderedDict()

    def earlier(self, items: list[Any]) -> Conversation | None:
        """Return the reading that has settled most of these items, if there is one."""
        for key in filter(self._by_item.__contains__, map(id, reversed(items))):
            return self._by_item[key]
        return None

    def add(self, conversation: Conversation) -> None:
        if conversation.taken_over.items:  # It takes the place of the reading that it went on from.
            self._by_item.pop(id(conversation.items[conversation.taken_over.items]), None)
        if conversation.settled.items:
            key = id(conversation.items[conversation.settled.items])  # The reading keeps the item, and so its id.
            self._by_item[key] = conversation
            self._by_item.move_to_end(key)
            if len(self._by_item) > _REMEMBERED:
                self._by_item.popitem(last=False)

    def drop_oldest(self, keep: int) -> None:
        """Keep no more than this many, since each holds on to a whole history."""
        while len(self._by_item) > keep:
            self._by_item.popitem(last=False)

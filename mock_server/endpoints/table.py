"""The table that endpoints join, and what each of them is given."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import parse_qsl

from mock_server.apis.api import Api
from mock_server.ids import Ids
from mock_server.memory import Memory
from mock_server.messages import Answer, Incoming
from mock_server.reply import ApiError
from mock_server.wire import Object, decode_or


class Refusal(Exception):
    """The provider's own error for a request to one of these endpoints."""

    def __init__(self, status: int, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.error = ApiError(status, message, param=param)


class Shelf:
    """The files, batches and conversations that clients have made. With a `cap` in bytes, the oldest go first."""

    def __init__(self, memory: Memory, cap: int | None) -> None:
        self.ids = Ids("shelf")
        self._memory, self._cap = memory, cap
        self._things: dict[str, tuple[Object, bytes]] = {}
        self._size = 0

    def put(self, thing: Object, content: bytes = b"") -> Object:
        """`content` is a file's bytes or a batch's results. For anything else it only counts towards the cap."""
        self._take(thing["id"])
        self._things[thing["id"]] = thing, content
        self._size += _weight(content)
        while self._cap and self._size > self._cap and len(self._things) > 1:
            self.remove(next(iter(self._things)))
        return thing

    def get(self, kind: str, id: str) -> tuple[Object, bytes]:
        if id not in self._things or _kind(self._things[id][0]) != kind:
            raise Refusal(404, f"No {kind.replace('_', ' ')} found with id '{id}'.")
        return self._things[id]

    def all(self, kind: str) -> list[Object]:
        """Newest first."""
        return [thing for thing, _ in reversed(self._things.values()) if _kind(thing) == kind]

    def remove(self, id: str) -> None:
        self._take(id)
        self._memory.conversations.pop(id, None)

    def _take(self, id: str) -> None:
        if id in self._things:
            self._size -= _weight(self._things.pop(id)[1])


def _kind(thing: Object) -> Any:
    return thing.get("object") or thing.get("type")


def _weight(content: bytes) -> int:
    return len(content) + 2000


@dataclass
class Visit:
    incoming: Incoming
    anthropic: bool
    """Whose shapes to answer in, where both providers have the path."""
    memory: Memory
    shelf: Shelf
    now: int
    call: Callable[[Api, Object], Answer]
    """Answer a request body from the cassette, as a call."""

    @cached_property
    def body(self) -> Object:
        body = decode_or(self.incoming.body or b"{}", None)
        if not isinstance(body, dict):
            raise Refusal(400, "The request body is not valid JSON.")
        return body

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.incoming.query))

    def missing(self, key: str) -> NoReturn:
        raise Refusal(400, f"{key}: Field required" if self.anthropic else f"Missing required parameter: '{key}'.", key)

    def page(self, things: list[Object]) -> Object:
        """A list in either provider's envelope. It is always whole, so there is no next page."""
        ends = {
            "first_id": things[0].get("id") if things else None,
            "last_id": things[-1].get("id") if things else None,
        }
        return {**({} if self.anthropic else {"object": "list"}), "data": things, "has_more": False, **ends}


Endpoint = Callable[..., Object | Answer]
"""Takes a visit, and the ids in the path."""


class Endpoints:
    def __init__(self, *tables: "Endpoints") -> None:
        self._routes: list[tuple[str, re.Pattern[str], Endpoint]] = [one for table in tables for one in table._routes]

    def at(self, route: str) -> Callable[[Endpoint], Endpoint]:
        """`route` is a method and a path with `{id}` for each id."""

        def add(endpoint: Endpoint) -> Endpoint:
            self._routes.append((route, re.compile(route.replace("{id}", "([^/]+)")), endpoint))
            return endpoint

        return add

    @property
    def roots(self) -> list[str]:
        """The paths, each up to its first id."""
        return list(dict.fromkeys(route.split()[1].partition("/{")[0] for route, _, _ in self._routes))

    def answer(self, visit: Visit) -> Object | Answer | None:
        for _, pattern, endpoint in self._routes:
            if found := pattern.fullmatch(f"{visit.incoming.method} {visit.incoming.path}"):
                return endpoint(visit, *found.groups())
        return None

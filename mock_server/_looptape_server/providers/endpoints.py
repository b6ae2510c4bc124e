"""The table that a provider's other endpoints join, such as files and batches, and what each of them is given."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.memory import Memory
from _looptape_server.model.reply import ApiError
from _looptape_server.wire.events import Event
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, decode_or, encode

PAGE_SIZE = 20


class EndpointError(Exception):
    """Raised by an endpoint to answer with the provider's own error."""

    def __init__(self, status: int, message: str, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.error = ApiError(status, message, code=code, param=param)


class Resource(NamedTuple):
    kind: str
    json: JsonObject
    content: bytes
    """A file's bytes or a batch's results. For anything else it only counts towards the store's cap."""

    @property
    def size(self) -> int:
        return len(self.content) + 2000


class ResourceStore:
    """The files, batches and conversations that clients have made. With a `cap` in bytes, the oldest go first."""

    def __init__(self, memory: Memory) -> None:
        self.ids = Ids("shelf")  # Any other seed would change the ids that users' snapshots hold.
        self.cap: int | None = None
        self._memory = memory
        self._resources: dict[str, Resource] = {}
        self._size = 0

    def put(self, kind: str, json: JsonObject, content: bytes = b"") -> JsonObject:
        """Store a resource under its `id`, and return its JSON."""
        self._discard(json["id"])
        resource = self._resources[json["id"]] = Resource(kind, json, content)
        self._size += resource.size
        while self.cap and self._size > self.cap and len(self._resources) > 1:
            self._evict(next(iter(self._resources)))
        return json

    def get(self, kind: str, id: str) -> Resource:
        """Return a resource, or raise a 404."""
        resource = self._resources.get(id)
        if resource is None or resource.kind != kind:
            raise EndpointError(404, f"No {kind} found with id '{id}'.")
        return resource

    def newest_first(self, kind: str) -> list[JsonObject]:
        return [resource.json for resource in reversed(self._resources.values()) if resource.kind == kind]

    def delete(self, kind: str, id: str) -> None:
        """Remove a resource, or raise a 404."""
        self.get(kind, id)
        self._evict(id)

    def _evict(self, id: str) -> None:
        self._discard(id)
        self._memory.conversations.pop(id, None)

    def _discard(self, id: str) -> None:
        if id in self._resources:
            self._size -= self._resources.pop(id).size


@dataclass
class EndpointRequest:
    """A request to an endpoint, with the server's state."""

    http: HttpRequest
    memory: Memory
    store: ResourceStore
    call_model: Callable[[str, JsonObject], tuple[int, Any]]
    """Answers a body from the cassette as a call to this path, and returns the status and the JSON."""
    disabled: Collection[str] = ()
    """The ids of the rules that are turned off."""

    @cached_property
    def body(self) -> JsonObject:
        body = decode_or(self.http.body or b"{}", None)
        if not isinstance(body, dict):
            raise EndpointError(400, "The request body is not valid JSON.")
        return body

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.http.query))

    def query_list(self, key: str) -> list[str]:
        """Return the values of a list in the query, be it spelled `key` or `key[]`."""
        return [value for name, value in parse_qsl(self.http.query) if name.removesuffix("[]") == key]

    def query_number(self, key: str, default: int, least: int, most: int | None = None) -> int:
        """Return a whole number from the query, or raise a 400."""
        try:
            number = int(self.query.get(key, default))
        except ValueError:
            raise EndpointError(400, f"Invalid '{key}': expected an integer.", key) from None
        if number < least:
            raise EndpointError(400, f"Invalid '{key}': expected a value >= {least}.", key)
        if most is not None and number > most:
            raise EndpointError(400, f"Invalid '{key}': expected a value <= {most}.", key)
        return number

    @property
    def now(self) -> int:
        return int(self.http.received)


Endpoint = Callable[..., JsonObject | HttpResponse | list[Event]]
"""Takes an `EndpointRequest` and the ids in the path. A list of events is sent as SSE."""


class EndpointTable:
    """Endpoints by their routes. A table starts with those of the tables that it is given."""

    def __init__(self, *tables: "EndpointTable") -> None:
        self._routes: list[tuple[str, re.Pattern[str], Endpoint]] = [one for table in tables for one in table._routes]

    def at(self, route: str) -> Callable[[Endpoint], Endpoint]:
        """Add the decorated endpoint at a route: a method and a path. `{id}` is one step, and `{name}` is the rest."""

        def add(endpoint: Endpoint) -> Endpoint:
            self._routes.append((route, re.compile(route.format(id="([^/]+)", name="(.+)")), endpoint))
            return endpoint

        return add

    @property
    def roots(self) -> list[str]:
        """The paths, each up to its first id."""
        return [route.split()[1].partition("/{")[0] for route, _, _ in self._routes]

    def find(self, request: HttpRequest) -> tuple[Endpoint, tuple[str, ...]] | None:
        """Return the endpoint for a request, and the ids in its path."""
        for _, pattern, endpoint in self._routes:
            if found := pattern.fullmatch(f"{request.method} {request.path}"):
                return endpoint, found.groups()
        return None


def whole_page(data: list[JsonObject]) -> JsonObject:
    """Wrap a list as a page that has no next one."""
    first_id, last_id = (data[0].get("id"), data[-1].get("id")) if data else (None, None)
    return {"data": data, "has_more": False, "first_id": first_id, "last_id": last_id}


def page_after(items: list[JsonObject], after: str | None, limit: int) -> JsonObject:
    """Return the page that follows the item with the id `after`, or the first if there is no such item."""
    ids = [item["id"] for item in items]
    rest = items[ids.index(after) + 1 :] if after in ids else items
    return {**whole_page(rest[:limit]), "has_more": len(rest) > limit}


def checked_batch(items: list[Any], most: int) -> list[JsonObject]:
    """Return the requests of a batch, or raise a 400."""
    ids = [as_text(as_object(item).get("custom_id")) for item in items]
    if not 0 < len(ids) <= most or not all(ids) or len(set(ids)) < len(ids):
        message = f"A batch needs 1 to {most:,} requests, each an object with its own `custom_id`."
        raise EndpointError(400, message)
    return items


def json_lines(values: list[JsonObject]) -> bytes:
    return b"".join(encode(value) + b"\n" for value in values)

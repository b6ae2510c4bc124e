"""Find the compatible server that a request or a URL is for."""

from importlib import import_module
from pkgutil import iter_modules
from urllib.parse import quote, urlsplit

from msgspec import Struct

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.compatible import tables
from _looptape_server.providers.compatible.table import Table

_SHARED_ROOTS = ("/v1", "/openai/v1", "/anthropic/v1")
"""OpenAI or Azure has these too, so they tell no server from another."""


def find_tables() -> dict[str, Table]:
    """Return the table of each module in `tables/`, by name."""
    modules = [import_module(f"{tables.__name__}.{module.name}") for module in iter_modules(tables.__path__)]
    return {module.TABLE.name: module.TABLE for module in modules}


TABLES = find_tables()


class Address(Struct, frozen=True):
    """The path of a request to a compatible server, taken apart."""

    table: Table
    root: str
    """Empty if the client's base URL had none."""
    rest: str
    is_marked: bool = False
    """Whether it began with the server's name, as it does for a client that a tape has led here."""

    @property
    def is_plain(self) -> bool:
        """True if the path is one of OpenAI's, and so says nothing of the server."""
        return not self.is_marked and self.root in ("", "/v1")

    def url_at(self, base: str) -> str:
        """Return the URL for this request at an upstream, which may end in some or all of a root."""
        table, root = self.table, self.root or "/v1"
        rest = quote(self.rest, "/:@", errors="replace")
        if any(base.endswith(one) for one in table.roots):
            return base + rest
        if root == "/v1" and urlsplit(base).hostname in table.hosts:
            root = table.roots[0]
        return base.removesuffix(root.removesuffix("/v1")) + root + rest


def address_in_path(path: str) -> Address | None:
    """Read a path that names its server, or that has a root which no other server has."""
    if path.startswith("/v1/"):
        return None
    name, slash, rest = path[1:].partition("/")
    if slash and name in TABLES:
        return _address(TABLES[name], slash + rest, is_marked=True)
    for table in TABLES.values():
        if table.root_of(path) not in ("", *_SHARED_ROOTS):
            return _address(table, path)
    return None


def assumed_address(request: HttpRequest, provider: str | None) -> Address | None:
    """Read a request as one for the `provider` that the user named, or else for the server whose SDK sent it."""
    table = TABLES.get(provider) if provider else _by_user_agent(request.headers.get("user-agent", ""))
    return _address(table, request.path) if table else None


def _by_user_agent(agent: str) -> Table | None:
    for table in TABLES.values():
        if agent.startswith(table.user_agent):
            return table
    return None


def _address(table: Table, path: str, *, is_marked: bool = False) -> Address:
    root = table.root_of(path)
    rest = path.removeprefix(root)
    if rest.startswith("/v1/"):  # The base URL had a version, and the client added its own.
        rest = rest.removeprefix("/v1")
    return Address(table, root, rest, is_marked)


def table_at(host: str, port: int | None, path: str) -> Table | None:
    """Return the server that is at this port, or at this host and path."""
    for table in TABLES.values():
        if (port and port == table.port) or table.serves_at(host, path):
            return table
    return None


def table_for_base_url(url: str) -> Table | None:
    """Return the server that a base URL leads to. It may lack its root, or the `/v1` of that."""
    try:
        parts = urlsplit(url.strip())
        return table_at(parts.hostname or "", parts.port, "/v1")
    except ValueError:
        return None

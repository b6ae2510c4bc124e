"""The cached content that this server holds, as a request that names it sees it."""

from msgspec import Struct
from msgspec.structs import asdict

from _looptape_server.model.conversation import StoredHistory
from _looptape_server.model.memory import Memory
from _looptape_server.wire.json_values import JsonObject, as_text

HELD_SETTINGS = ("systemInstruction", "tools", "toolConfig")
"""The keys of a request that cached content holds in its place."""
NOT_FOUND = "CachedContent not found (or permission denied)"


class CachedContent(Struct, frozen=True):
    """What `caches.create` was given, less the contents."""

    model: str = ""
    tokens: int = 0
    settings: JsonObject = {}
    """Those of `HELD_SETTINGS` that it was made with."""
    is_deleted: bool = False


def key_of(name: str) -> str:
    """Return what cached content is stored under: its name, without Vertex AI's project and location."""
    return f"cachedContents/{name.rpartition('/')[2]}"


def hold(memory: Memory, key: str, content: CachedContent) -> None:
    memory.conversations[key] = StoredHistory([], asdict(content))


def cached_content(body: JsonObject, memory: Memory) -> CachedContent | None:
    """Return the cached content that a request names. None if it names none, or this server did not make it."""
    name = as_text(body.get("cachedContent"))
    stored = memory.conversations.get(key_of(name)) if name else None
    return CachedContent(**stored.settings) if stored else None

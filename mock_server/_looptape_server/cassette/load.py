"""Read a whole cassette."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError, Document, parse_document, read_bytes
from _looptape_server.cassette.exchanges import Exchange, read_exchange
from _looptape_server.cassette.ignore import Ignore, read_ignore
from _looptape_server.cassette.node import Node, members_of, optional
from _looptape_server.cassette.recorded import RecordingReader
from _looptape_server.cassette.replies import read_reply
from _looptape_server.cassette.side_files import with_side_files
from _looptape_server.cassette.vary import Vary, read_vary, with_home
from _looptape_server.model.reply import Reply
from _looptape_server.providers.registry import provider_choices
from _looptape_server.wire.json_values import JsonObject

VERSION = 2
"""Format 2 adds `vary`, the home folder's placeholder, and references in `echo`."""
VERSION_WITH_SECRETS = 3
"""Format 3 adds `secrets` and `provider`. It is written only for a recording that needs it."""
PLAY_MODES = ("once", "repeat", "per-conversation", "per-turn")
MATCH_MODES = ("request", "order")
SETTINGS = ("provider", "play", "match", "ignore", "redact")
KEYS = ("looptape", *SETTINGS, "vary", "replies", "exchanges")

Source = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]
"""A path, or a list or mapping shaped like the YAML."""

LOAD_COUNTS: Counter[str] = Counter()
"""How often this process has loaded each file, by its absolute path. It tells the plugin which are in use."""


class Cassette(Struct, frozen=True):
    """A loaded cassette: its replies, its exchanges, and the settings that say how to play them."""

    replies: tuple[Reply, ...] = ()
    exchanges: tuple[Exchange, ...] = ()
    play: str | None = None
    match: str | None = None
    ignore: tuple[Ignore, ...] = ()
    redact: tuple[re.Pattern[str], ...] = ()
    settings: JsonObject = {}
    """The four above and `provider` as they were written, for a new recording to keep."""
    name: str = ""
    vary: Vary | None = None
    """None for a cassette in format 1, in which nothing is paired."""
    provider: str | None = None
    """Whose copy of OpenAI's API it is played on."""

    @property
    def is_recording(self) -> bool:
        """Whether the recorder wrote it, and can write it again."""
        return bool(self.exchanges) or any(reply.request for reply in self.replies)

    def extended(self, more: "Cassette") -> "Cassette":
        """Return this cassette with another's entries after its own. The other's single settings win."""
        return Cassette(
            self.replies + more.replies,
            self.exchanges + more.exchanges,
            more.play or self.play,
            more.match or self.match,
            self.ignore + more.ignore,
            self.redact + more.redact,
            self.settings | more.settings,
            self.name or more.name,
            self.vary | more.vary if self.vary and more.vary else self.vary or more.vary,
            more.provider or self.provider,
        )


def load(source: "Source | Cassette") -> Cassette:
    """Load a cassette from a path, or from values shaped like the YAML. Raises CassetteError."""
    if isinstance(source, Cassette):
        return source
    if isinstance(source, str | os.PathLike):
        LOAD_COUNTS[str(Path(source).absolute())] += 1
        return _load_file(Path(source))
    return from_document(Document(source))


def _load_file(file: Path) -> Cassette:
    """Load a file. If another process saves it meanwhile, its old side files go, so it is then read again."""
    while True:
        data = read_bytes(file)
        try:
            return from_document(parse_document(data, str(file), file))
        except CassetteError:
            if not file.is_file() or read_bytes(file) == data:
                raise


def is_recording(file: Path) -> bool:
    """Return whether the recorder wrote this file. False if it is hand-written or does not load."""
    try:
        return load(file).is_recording
    except (OSError, ValueError):
        return False


def from_document(document: Document) -> Cassette:
    """Check a parsed document and build its cassette. Raises CassetteError."""
    root = Node(document, (), with_side_files(document))
    keys = root.value if isinstance(root.value, Mapping) else {}
    is_format_3 = str(keys.get("looptape")) == str(VERSION_WITH_SECRETS)
    is_format_2_or_later = is_format_3 or str(keys.get("looptape")) == str(VERSION) or "vary" in keys
    if is_format_2_or_later and document.has_home:
        root = replace(root, value=with_home(root.value))
    if root.value is None:
        root.fail("the cassette is empty. Write `replies:` and a list, such as `- text: Hello`.")
    if isinstance(root.value, list | tuple):
        fields = {"replies": root}
    else:
        if isinstance(root.value, Mapping):
            _check_format(root)
        fields = root.fields(KEYS, ("replies",), "A cassette is `replies:` and a list.")
    if not isinstance(fields["replies"].value, list | tuple):
        fields["replies"].expected("a list of replies", "Start each with `- `.")

    recording = RecordingReader(echo_refers=is_format_2_or_later, has_origins=is_format_3)
    replies = []
    for node in fields["replies"].members():
        reply = read_reply(node)
        if "request" in reply.source or "recorded" in reply.source:
            reply = recording.read(node, reply)
        replies.append(reply)
    return replace(
        read_settings(fields),
        replies=tuple(replies),
        exchanges=tuple(map(read_exchange, members_of(fields, "exchanges"))),
        name=document.name if document.file else "",
        vary=optional(fields, "vary", read_vary, Vary()) if is_format_2_or_later else None,
    )


def read_settings(fields: dict[str, Node]) -> Cassette:
    """Return a cassette that has the settings among these fields, and no replies."""
    return Cassette(
        provider=optional(fields, "provider", lambda value: value.choice(provider_choices()), None),
        play=optional(fields, "play", lambda value: value.choice(PLAY_MODES), None),
        match=optional(fields, "match", lambda value: value.choice(MATCH_MODES), None),
        ignore=tuple(map(read_ignore, members_of(fields, "ignore"))),
        redact=tuple(pattern.regex() for pattern in members_of(fields, "redact")),
        settings={key: fields[key].value for key in SETTINGS if key in fields},
    )


def options(**given: Any) -> Cassette:
    """Return a cassette of settings that were given in code, checked like those in a file."""
    given = {key: value for key, value in given.items() if value}
    return replace(read_settings(Node(Document(given, "option"), (), given).fields(SETTINGS)), settings={})


def _check_format(root: Node) -> None:
    """Fail if the file is a vcrpy cassette, or is in another version of the format."""
    if "interactions" in root.value:
        root.fail("this is a vcrpy cassette. Convert it with `looptape import`.")
    version = Node(root.document, ("looptape",), root.value.get("looptape", VERSION))
    if version.unquoted() not in (1, VERSION, VERSION_WITH_SECRETS):
        version.fail(
            f"this looptape reads formats 1 to {VERSION_WITH_SECRETS}, and the cassette says {version.value!r}. "
            "Upgrade looptape."
        )

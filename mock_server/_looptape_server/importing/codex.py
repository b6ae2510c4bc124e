"""Read a session file of Codex: a row for each item of the Responses API, among rows of its own events."""

import re
from collections import Counter

from _looptape_server.importing.messages import read_items
from _looptape_server.importing.transcript import COMPACTION, Omission, Source, Transcript, transcript_of
from _looptape_server.wire.json_values import JsonObject, as_object, as_text

SUBAGENT = Omission(
    "side conversation of a subagent",
    "side conversations of subagents",
    "A subagent calls the tape too: import its own session file, and choose each side's replies with `when`.",
)

_OWN_TEXT = re.compile(r"\s*(<[a-z]+_[a-z_]+>|# AGENTS\.md instructions)")
"""How the texts begin that Codex sends in the user's name, such as `<environment_context>`."""


def is_row(value: JsonObject) -> bool:
    """True for a row that opens a session, or holds an item."""
    return value.get("type") in ("session_meta", "response_item") and "payload" in value


def read_codex(rows: list[JsonObject]) -> Source:
    """Read a session's file, or several that were joined."""
    sessions: dict[str, list[JsonObject]] = {}
    id = ""
    for row in rows:
        if row.get("type") == "session_meta":
            id = as_text(as_object(row.get("payload")).get("id"))
        sessions.setdefault(id, []).append(row)
    return Source("a session of Codex", [_read_session(id, session) for id, session in sessions.items()], Counter())


def _read_session(id: str, rows: list[JsonObject]) -> Transcript:
    items = [row.get("payload") for row in rows if row.get("type") == "response_item"]
    transcript = transcript_of(read_items(items))
    transcript.ids = [id] if id else []
    transcript.left_out += [COMPACTION for row in rows if row.get("type") == "compacted"]
    for step in transcript.steps:
        transcript.left_out += [SUBAGENT for call in step.calls if call.name == "spawn_agent"]
    for step in filter(None, [*transcript.steps, transcript.rest]):
        step.said = [text for text in step.said if not _OWN_TEXT.match(text)]
    return transcript

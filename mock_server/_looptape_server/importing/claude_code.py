"""Read a session file of Claude Code: a row for each message or block, among rows of its own bookkeeping."""

import re
from collections import Counter, defaultdict
from typing import Any

from _looptape_server.importing.messages import read_items
from _looptape_server.importing.transcript import COMPACTION, FAILED_CALL, Omission, Source, Transcript, transcript_of
from _looptape_server.wire.json_values import JsonObject, as_text, objects

SUBAGENT = Omission(
    "side conversation of a subagent",
    "side conversations of subagents",
    "A subagent calls the tape too: import its file from the session's `subagents` folder, "
    "and put its replies after the call that starts it.",
)
REWOUND = Omission("branch that the user went back on", "branches that the user went back on")

_OWN_TEXT = re.compile(r"\s*(<(system-reminder|(local-)?command-|bash-|task-|ide_)|\[Request interrupted)")
"""How the texts begin that Claude Code sends in the user's name."""


def is_row(value: JsonObject) -> bool:
    """True for a row that holds a message."""
    return value.get("type") in ("user", "assistant") and isinstance(value.get("message"), dict)


def read_claude_code(rows: list[JsonObject]) -> Source:
    """Read a session's file, or a subagent's."""
    transcripts = []
    for id, session in _sessions(rows).items():
        transcript = _read_session(session)
        transcript.ids = [id] if id else []
        transcripts.append(transcript)
    return Source("a session of Claude Code", transcripts, Counter())


def _sessions(rows: list[JsonObject]) -> dict[str, list[JsonObject]]:
    """Group rows by session, each row once. A resumed session may have a new id, and stays with the one it follows."""
    sessions: defaultdict[str, list[JsonObject]] = defaultdict(list)
    session_of: dict[str, str] = {}
    for row in rows:
        uuid = as_text(row.get("uuid"))
        if uuid in session_of:
            continue
        parent = as_text(row.get("parentUuid") or row.get("logicalParentUuid"))
        session = session_of.get(parent, as_text(row.get("sessionId") or row.get("session_id")))
        if uuid:
            session_of[uuid] = session
        sessions[session].append(row)
    return sessions


def _read_session(rows: list[JsonObject]) -> Transcript:
    main = [row for row in rows if not _is_subagents(row)]
    if not any(is_row(row) for row in main):
        main = rows
    kept, rewinds = _without_rewound(main)
    transcript = transcript_of(read_items(_messages([row for row in kept if is_row(row)])))
    transcript.left_out += [REWOUND] * rewinds
    for row in kept:
        if row.get("isApiErrorMessage"):
            transcript.left_out.append(FAILED_CALL)
        elif row.get("subtype") == "compact_boundary":
            transcript.left_out.append(COMPACTION)
    for step in transcript.steps:
        transcript.left_out += [SUBAGENT for call in step.calls if call.name in ("Agent", "Task")]
    return transcript


def _is_subagents(row: JsonObject) -> bool:
    return bool(row.get("isSidechain") or row.get("parent_tool_use_id"))


def _without_rewound(rows: list[JsonObject]) -> tuple[list[JsonObject], int]:
    """Drop what followed a prompt that another with the same parent has replaced. Also counts those prompts."""
    if not any(row.get("parentUuid") for row in rows):
        return rows, 0
    kept: list[JsonObject] = []
    prompts: dict[str, int] = {}
    rewinds = 0
    for row in rows:
        if _is_prompt(row):
            parent = as_text(row.get("parentUuid"))
            if parent in prompts:
                del kept[prompts[parent] :]
                while parent in prompts:
                    prompts.popitem()
                rewinds += 1
            prompts[parent] = len(kept)
        kept.append(row)
    return kept, rewinds


def _is_prompt(row: JsonObject) -> bool:
    if not is_row(row) or row["type"] != "user":
        return False
    kinds = [block.get("type") for block in _users_blocks(row)]
    return bool(kinds) and "tool_result" not in kinds


def _messages(rows: list[JsonObject]) -> list[JsonObject]:
    """Return the history of the Messages API. The rows of one reply share an id, and results may come between them."""
    messages: list[JsonObject] = []
    replies: dict[str, JsonObject] = {}
    for row in rows:
        message = row["message"]
        id = as_text(message.get("id"))
        if row["type"] == "user":
            messages.append({"role": "user", "content": _users_blocks(row)})
            if _is_prompt(row):
                replies.clear()
        elif message.get("model") == "<synthetic>" or row.get("isApiErrorMessage"):
            continue
        elif id and id in replies:
            replies[id]["content"] += _blocks(message.get("content"))
            replies[id]["stop_reason"] = message.get("stop_reason") or replies[id]["stop_reason"]
        else:
            content = _blocks(message.get("content"))
            replies[id] = {"role": "assistant", "content": content, "stop_reason": message.get("stop_reason")}
            # The empty message keeps two replies in a row from being read as one.
            messages += [{"role": "user", "content": []}, replies[id]]
    return messages


def _users_blocks(row: JsonObject) -> list[JsonObject]:
    """Return a user row's content, without what Claude Code wrote itself."""
    if row.get("isMeta") or row.get("isCompactSummary"):
        return []
    blocks = _blocks(row["message"].get("content"))
    return [block for block in blocks if not _OWN_TEXT.match(as_text(block.get("text")))]


def _blocks(content: Any) -> list[JsonObject]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return objects(content)

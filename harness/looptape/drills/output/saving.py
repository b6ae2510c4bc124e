"""Save a finding as a cassette of the replies that were served, headed by the case that replays it."""

import re
from itertools import groupby
from pathlib import Path

from msgspec.structs import asdict

from _looptape_server.cassette.yaml_writer import yaml_member
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import BARE_FAULTS, Fault, Reply
from _looptape_server.model.wording import printable
from _looptape_server.wire.json_values import JsonObject
from looptape.drills.trace import Trace

_MARKS = "The made-up words in an answer are marks, by which the drills follow it."
_CASE_LINE = re.compile(rb"^# Case: (\S+)", re.MULTILINE)


def as_yaml(trace: Trace, case: str, remarks: list[str]) -> str:
    """Return a run's replies as a cassette. The answer that a mended program would go on to may go unused."""
    replies = []
    for keys, same in groupby(_keys(served.reply) for served in trace.served):
        times = len(list(same))
        replies.append({**keys, "times": times} if times > 1 else keys)
    replies.append({"text": "Done.", "times": "forever"})
    comments = "".join(f"# {printable(' '.join(line.split()))}\n" for line in (f"Case: {case}", *remarks, _MARKS))
    return f"{comments}replies:\n{''.join(map(yaml_member, replies))}"


def saved_cases(folder: Path) -> list[str]:
    """Return the cases that were saved in a folder."""
    matches = (_CASE_LINE.search(file.read_bytes()) for file in sorted(folder.glob("*.yaml")))
    return [match[1].decode(errors="replace") for match in matches if match]


def _keys(reply: Reply) -> JsonObject:
    keys: JsonObject = {
        "content": [_part(part) for part in reply.parts],
        "stop_reason": reply.stop_reason,
        "usage": "omitted" if reply.omits_usage else reply.usage,
        "delay": reply.delay,
        "pace": reply.pace,
        "stream": list(reply.stream),
        "mistake": reply.mistake or (not reply.place and bool(reply.parts)),
    }
    if reply.error:
        error = asdict(reply.error)
        keys["error"] = {key: error[key] for key in ("status", "type", "code", "message", "retry_after") if error[key]}
    if reply.fault:
        keys["fault"] = _fault(reply.fault)
    return {key: value for key, value in keys.items() if value} or {"text": ""}


def _part(part: Part) -> JsonObject:
    if part.kind == "tool_use":
        return {"tool_use": {"name": part.name, "input": part.value} | ({"id": part.id} if part.id else {})}
    if part.kind == "other":
        return part.raw
    return {part.kind: part.value}


def _fault(fault: Fault) -> str | JsonObject:
    return fault.kind if fault.kind in BARE_FAULTS else {fault.kind: fault.amount}

"""Write a case's cassette as YAML."""

import math
from collections import defaultdict
from typing import Any

from msgspec.structs import asdict

from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.yaml_writer import yaml_member
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import BARE_FAULTS, Condition, Fault, Reply
from _looptape_server.wire.json_values import JsonObject, decode
from looptape.drills.deep.cases import INSERTED


def as_yaml(cassette: Cassette, heading: str) -> str:
    """Return the text of a case's cassette. Its spare answer, which comes last, may go unused."""
    *replies, spare = [_keys(reply) for reply in cassette.replies]
    members = map(yaml_member, [*replies, {**spare, "times": "forever"}])
    comment = f"# {heading}\n# It holds the replies and not the verdict: assert what the agent should do."
    return f"{comment}\nreplies:\n{''.join(members)}"


def _keys(reply: Reply) -> JsonObject:
    keys: JsonObject = {
        "content": [_part(part) for part in reply.parts],
        "stop_reason": reply.stop_reason,
        "usage": "omitted" if reply.omits_usage else reply.usage,
        "delay": reply.delay,
        "pace": reply.pace,
        "stream": list(reply.stream),
        "when": _conditions(reply.when),
        "mistake": reply.mistake or (reply.place == INSERTED and bool(reply.parts)),
    }
    if reply.error:
        error = asdict(reply.error)
        keys["error"] = {key: error[key] for key in ("status", "type", "code", "message", "retry_after") if error[key]}
    if reply.fault:
        keys["fault"] = _fault(reply.fault)
    if reply.times != 1:
        keys["times"] = "forever" if math.isinf(reply.times) else int(reply.times)
    return {key: value for key, value in keys.items() if value} or {"text": ""}


def _part(part: Part) -> JsonObject:
    if part.kind == "tool_use":
        return {"tool_use": {"name": part.name, "input": part.value} | ({"id": part.id} if part.id else {})}
    if part.kind == "other":
        return part.raw
    if part.references:
        return {"json": decode(part.value.encode())}
    return {part.kind: part.value}


def _fault(fault: Fault) -> str | JsonObject:
    return fault.kind if fault.kind in BARE_FAULTS else {fault.kind: fault.amount}


def _conditions(conditions: tuple[Condition, ...]) -> JsonObject:
    by_subject: defaultdict[str, list[Any]] = defaultdict(list)
    for condition in conditions:
        wanted = condition.wanted
        by_subject[condition.subject].append(wanted if isinstance(wanted, str) else {"regex": wanted.pattern})
    return dict(by_subject)

"""Read the keys of one reply."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import cast, get_args

from _looptape_server.cassette.node import Node, optional
from _looptape_server.cassette.pasted import is_block, read_block
from _looptape_server.cassette.references import read_references
from _looptape_server.cassette.typos import NO_BREAK_SPACE
from _looptape_server.model.conversation import Part, PartKind
from _looptape_server.model.reply import BARE_FAULTS, ApiError, Condition, Fault, FaultKind, Reply, Usage
from _looptape_server.providers.registry import APIS, own_stop_reasons
from _looptape_server.wire.forms import FORMS
from _looptape_server.wire.json_values import JsonObject

PART_KEYS = ("thinking", "text", "json", "refusal", "tool_use")
"""The keys that give a reply its content, in the order in which they are sent."""
KEYS = (
    *PART_KEYS,
    *"content auto stop_reason usage error fault delay pace stream times when expect mistake request recorded".split(),
)
SUBJECTS = ("user", "system", "tool_result", "model", "api", "tools", "output")
STOP_REASONS = (
    *("end_turn", "tool_use", "max_tokens", "stop_sequence", "pause_turn", "refusal"),
    *("model_context_window_exceeded", "schema_enforcement_failed", "compaction", "server_timeout"),
)
FAULTS: tuple[FaultKind, ...] = get_args(FaultKind)
_FAULTS_WITH_AMOUNT = tuple(kind for kind in FAULTS if kind not in BARE_FAULTS)

_RESPONSE_KEYS = {*PART_KEYS, "content", "auto", "stop_reason", "error", "fault", "recorded"}
_KEY_WITHOUT_SPACE = re.compile(rf"({'|'.join(_RESPONSE_KEYS)}):(?=\S)")
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} GMT")
_CALL_SHAPE = "A call is `{name: ..., input: {...}}`."


def read_reply(node: Node) -> Reply:
    """Read a reply that is a function, plain text, or a mapping. `cassette.recorded` reads the recorder's keys."""
    place = node.document.short_place(node.at)
    if callable(node.value):
        return Reply(function=node.value, place=place)
    _check_not_a_key(node, KEYS)
    if isinstance(node.value, str) and node.document.lines and (unspaced := _KEY_WITHOUT_SPACE.match(node.value)):
        node.fail(f"put a space after `{unspaced[0]}`. If all this is what the model says, give it as `text`.")
    if isinstance(node.value, str) or node.at in node.document.typed:
        return Reply((Part("text", node.text()),), source={"text": node.text()}, place=place)
    fields = node.fields(KEYS, advice="A reply is text in quotes, or a mapping such as `text: ...`.")
    function = None
    if "content" in fields and callable(fields["content"].value):
        function = fields.pop("content").value
    if not function and _RESPONSE_KEYS.isdisjoint(fields):
        node.fail("this reply says nothing. Give it `text`, `tool_use`, `json`, `refusal`, `error` or `fault`.")
    for key in ("content", "error"):
        if key in fields and (other := next((one for one in PART_KEYS if one in fields), None)):
            advice = "Move it into the list." if key == "content" else "Make them two replies."
            fields[other].fail(f"`{other}` cannot stand beside `{key}`. {advice}")
    if "auto" in fields:
        _check_auto(fields)
    omits_usage = "usage" in fields and fields["usage"].value == "omitted"
    usage = fields["usage"].fields(Usage.__struct_fields__) if "usage" in fields and not omits_usage else {}
    stop_reason = optional(fields, "stop_reason", lambda value: value.choice((*STOP_REASONS, *own_stop_reasons())), "")
    scripted = "recorded" not in fields  # What a model really said is data, even a `$from`.
    return Reply(
        parts=tuple(_content(fields["content"], scripted) if "content" in fields else _parts(fields, scripted)),
        stop_reason=own_stop_reasons().get(stop_reason, stop_reason) or None,
        own_stop_reason=stop_reason if stop_reason not in STOP_REASONS else "",
        usage={key: count.whole() for key, count in usage.items()},
        omits_usage=omits_usage,
        error=optional(fields, "error", _error, None),
        fault=optional(fields, "fault", _fault, None),
        delay=optional(fields, "delay", Node.number, 0),
        pace=optional(fields, "pace", lambda value: value.number(positive=True), None),
        stream=tuple(optional(fields, "stream", lambda value: [one.choice(FORMS) for one in value.members()], ())),
        times=optional(fields, "times", _times, 1),
        when=tuple(optional(fields, "when", _conditions, ())),
        expect=tuple(optional(fields, "expect", _conditions, ())),
        mistake=optional(fields, "mistake", _flag, False),
        is_auto="auto" in fields,
        function=function,
        source=dict(node.value),
        place=place,
    )


def _check_auto(fields: dict[str, Node]) -> None:
    if fields["auto"].value is not True:
        fields["auto"].expected("`true`", "For a reply of your own, leave `auto` out.")
    for key in (*PART_KEYS, "content", "error", "recorded"):
        if key in fields:
            fields[key].fail(f"`{key}` cannot stand beside `auto`, which makes the whole answer. Remove one of them.")


def _check_not_a_key(node: Node, keys: tuple[str, ...]) -> None:
    """Fail for text that is one of these keys and its value, joined by a space that YAML does not count."""
    if node.document.odd_spaced.get(node.at) in keys:
        node.fail(f"{NO_BREAK_SPACE} If all this is what the model says, put it in quotes.")


def _parts(fields: dict[str, Node], scripted: bool) -> Iterator[Part]:
    """Yield the parts that the keys in `PART_KEYS` give."""
    for key in PART_KEYS:
        if key not in fields:
            continue
        if key == "tool_use":
            calls = [_call(one, scripted) for one in fields[key].members()]
            given = [call.id for call in calls if call.id]
            if len(set(given)) < len(given):
                fields[key].fail("two of these calls share an id. Leave `id` out, and each gets its own.")
            yield from calls
        elif key == "json":
            references = read_references(fields[key]) if scripted else ()
            yield Part("text", json.dumps(fields[key].json(), ensure_ascii=False), references=references)
        else:
            yield Part(cast(PartKind, key), fields[key].text())


def _content(node: Node, scripted: bool) -> Iterator[Part]:
    """Yield the parts of a `content` list, whose members are text, raw blocks, or mappings of `PART_KEYS`."""
    for member in node.members():
        if not isinstance(member.value, Mapping):
            if member is not node:
                _check_not_a_key(member, (*PART_KEYS, "type"))
            yield Part("text", member.text())
        elif is_block(member.value):
            yield read_block(member.object())
        else:
            yield from _parts(member.fields(PART_KEYS), scripted)


def _call(node: Node, scripted: bool) -> Part:
    fields = node.fields(("name", "input", "id"), ("name",), _CALL_SHAPE)
    given = fields.get("input")
    value: str | JsonObject
    if given is None or given.value is None:
        value = {}
    elif isinstance(given.value, str):
        value = given.text()
    else:
        value = given.object()
    references = read_references(given) if given and scripted else ()
    call_id = optional(fields, "id", Node.text, "")
    return Part("tool_use", value, id=call_id, name=fields["name"].text(), references=references)


def _flag(node: Node) -> bool:
    if not isinstance(node.value, bool):
        node.expected("`true` or `false`")
    return bool(node.value)


def _times(node: Node) -> float:
    if node.value == "forever":
        return math.inf
    return node.whole(1, advice="Write a count, or `forever`.")


def _error(node: Node) -> ApiError:
    if not isinstance(node.value, Mapping):
        return ApiError(node.whole(400, 599))
    fields = node.fields(("status", "type", "message", "code", "details", "retry_after"), ("status",))
    texts = {key: fields[key].text() for key in ("type", "message", "code") if key in fields}
    return ApiError(
        fields["status"].whole(400, 599),
        details=optional(fields, "details", Node.object, None),
        retry_after=optional(fields, "retry_after", _retry_after, None),
        **texts,
    )


def _retry_after(node: Node) -> float | str:
    return node.value if isinstance(node.value, str) and _HTTP_DATE.fullmatch(node.value) else node.number()


def _fault(node: Node) -> Fault:
    if not isinstance(node.value, Mapping):
        kind = node.choice(FAULTS)
        if kind in _FAULTS_WITH_AMOUNT:
            node.fail(f"this fault needs a number. Write `fault: {{{kind}: 3}}`.")
        return Fault(cast(FaultKind, kind))
    fields = node.fields(_FAULTS_WITH_AMOUNT)
    if len(fields) != 1:
        node.expected("one fault", "Give each fault a reply of its own.")
    [(kind, amount)] = fields.items()
    if kind == "stall":
        return Fault("stall", amount.number())
    return Fault(cast(FaultKind, kind), amount.whole(least=-(10**12)))  # A negative count is from the end.


def _conditions(node: Node) -> Iterator[Condition]:
    """Yield the conditions of a `when` or an `expect`."""
    for subject, field in node.fields(SUBJECTS, advice="For example: `{user: order}`.").items():
        for wanted in field.members():
            if isinstance(wanted.value, Mapping):
                yield Condition(subject, wanted.fields(("regex",), ("regex",))["regex"].regex())
            elif subject == "api" and not any(wanted.text() in name for name in APIS):
                yield Condition(subject, wanted.choice(APIS))  # No API could match, so this fails and suggests one.
            elif subject == "output" and isinstance(wanted.value, bool):
                yield Condition(subject, json.dumps(wanted.value))
            else:
                yield Condition(subject, wanted.text())

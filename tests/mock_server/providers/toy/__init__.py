"""A made-up provider that is unlike the real ones, to show that an API is one folder and one entry in the registry.

Its model is in the URL, its tool calls have no ids, its stream is lines of JSON, and its errors have their own shape.

    POST /toy/MODEL:ask, or :stream
    {"tools": {NAME: SCHEMA}, "turns": [{"from": "user" | "assistant" | "tool", "says": [PIECE, ...]}]}
    -> {"says": [PIECE, ...], "why": STOP_REASON, "tokens": [INPUT, OUTPUT]}, or {"oops": MESSAGE}

A piece is `{"text": ...}`, `{"call": NAME, "with": INPUT}` or `{"result_of": NAME, "is": TEXT}`.
"""

import re
from itertools import pairwise

from msgspec.structs import replace

from _looptape_server.checks.rules import STRONG, Finding, RuleTable
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.model.demands import Tool
from _looptape_server.model.reply import Usage
from _looptape_server.providers.interface import Api, Capabilities, Provider, Slot, Variables
from _looptape_server.wire.events import expand, slice_words
from _looptape_server.wire.json_values import (
    as_list,
    as_object,
    as_text,
    canonical,
    decode,
    encode,
    objects,
    without,
)

_PATH = re.compile(r"/toy/([^/:]+):(ask|stream)")


def url_fields(request):
    found = _PATH.fullmatch(request.path)
    return {"model": found[1], "stream": found[2] == "stream"} if found else None


def read(body, context):
    items = as_list(body.get("turns"))
    tools = {name: Tool(schema) for name, schema in as_object(body.get("tools")).items()}
    paths = [("turns", i) for i in range(len(items))]
    conversation = Conversation("toy", body, context, items, item_paths=paths, tools=tools)
    unanswered = []
    for i, item in enumerate(map(as_object, items)):
        turn = Turn(as_text(item.get("from")), i, [], [], [])
        for j, piece in enumerate(objects(item.get("says"))):
            at = ("turns", i, "says", j)
            if "call" in piece:
                part = Part("tool_use", piece.get("with"), piece, at, name=as_text(piece["call"]))
                repeats = sum((call.name, call.value) == (part.name, part.value) for call in turn.calls)
                part.key = f"{part.name}({canonical(part.value).decode()}) {repeats}"
                turn.calls.append(part)
            elif "result_of" in piece:  # It answers the first call of that name that has no result yet.
                part = Part("tool_result", piece.get("is"), piece, at)
                if call := next((call for call in unanswered if call.name == piece["result_of"]), None):
                    unanswered.remove(call)
                    part.key = call.key
                turn.results.append(part)
            else:
                part = Part("text", piece.get("text"), piece, at)
            turn.parts.append(part)
        unanswered = list(turn.calls)
        conversation.turns.append(turn)
        conversation.calls += turn.calls
        conversation.results += turn.results
    return conversation


rules = RuleTable()


@rules.reject("toy-call-without-result", STRONG, "Send a result for every call, in the next turn.")
def call_without_result(conversation):
    """A call has no result in the turn after it."""
    for turn, following in pairwise(conversation.turns):
        answered = {result.key for result in following.results}
        for call in turn.calls:
            if call.key not in answered:
                yield Finding(call.at, f"{call.name} was not answered")


def render(reply, context):
    says = []
    for part in reply.parts:
        if part.kind == "tool_use":
            says.append({"call": part.name, "with": as_object(part.value)})
        elif part.kind != "thinking":
            says.append({"text": part.text})
    return {"says": says, "why": reply.ending, "tokens": write_usage(context.usage)}


def write_usage(usage):
    return [usage.total_input_tokens, usage.output_tokens]


def stream(response, request):
    events = []
    for index, piece in enumerate(response["says"]):
        sliced = {"text": slice_words(piece["text"])} if piece.get("text") else piece
        events.append({"index": index, "piece": sliced})
    return [*events, without(response, "says")]


def ends_stream(event):
    return "why" in event


def fold(events):
    if not events or not ends_stream(events[-1]):
        return None
    says = {}
    for event in events[:-1]:
        if event["index"] in says:
            says[event["index"]]["text"] += event["piece"]["text"]
        else:
            says[event["index"]] = dict(event["piece"])
    return {"says": list(says.values()), **events[-1]}


def slots(response):
    for piece in objects(response.get("says")):
        if "call" in piece:
            yield Slot("tool_use", {"name": (piece, "call"), "value": (piece, "with")})
        else:
            yield Slot("text", {"value": (piece, "text")})


class JsonLines:
    content_type = "application/jsonl"
    garbage = b"{garbage\n"

    def encode(self, events):
        return [encode(event) + b"\n" for event in expand(events)]

    def reader(self):
        return JsonLinesReader()


class JsonLinesReader:
    def __init__(self):
        self.events = []
        self._rest = b""

    def feed(self, data):
        *lines, self._rest = (self._rest + data).split(b"\n")
        self.events += map(decode, lines)


def complete_error(error, model):
    return replace(error, message=error.message or "Something broke")


PROVIDER = Provider(
    name="toy",
    title="Toy",
    origin="https://api.toy.invalid",
    serves_at=lambda host, path: host == "api.toy.invalid",
    variables=Variables(key="TOY_KEY", urls={"TOY_URL": "/toy"}),
    key_headers=("x-toy-key",),
    claims=lambda request: request.path.startswith("/toy/"),
    request_id_header="x-toy-request",
    request_id=lambda ids: ids.hex("", 8),
    complete_error=complete_error,
    error_body=lambda error, request_id: {"oops": error.message},
    error_message=lambda body: as_text(as_object(body).get("oops")),
)

TOY = Api(
    name="toy",
    title="Toy",
    provider=PROVIDER,
    capabilities=Capabilities(),
    path="/toy/{model}:ask",
    url_fields=url_fields,
    history_key="turns",
    read=read,
    rules=rules,
    render=render,
    stream=stream,
    codec=JsonLines(),
    write_usage=write_usage,
    usage_key="tokens",
    complete_error=complete_error,
    error_event={"oops": "The stream broke"},
    fold=fold,
    ends_stream=ends_stream,
    output=lambda response: [{"from": "assistant", "says": as_list(response.get("says"))}],
    slots=slots,
    stop_reason=lambda response: as_text(response.get("why")),
    read_usage=lambda response: Usage(*response.get("tokens", ())),
)

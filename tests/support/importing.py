"""One short conversation in each form that `looptape import` reads, and ways to import it."""

import json
from pathlib import Path

from _looptape_server.cassette.document import parse_document
from _looptape_server.cassette.load import from_document
from _looptape_server.importing.convert import script_from

QUESTION = "Où est 7?"
INPUT = {"order": "7"}
ARGUMENTS = json.dumps(INPUT)
ANY_RESULT = {"tool_result": ""}
REPLIES = [
    {"text": "Looking.", "tool_use": {"name": "find", "input": INPUT}},
    {"text": "In Oslo.", "expect": ANY_RESULT},
]
"""What each of the samples becomes."""


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def text(said):
    return {"type": "text", "text": said}


def chat_call(name="find", arguments=ARGUMENTS, id="c1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


USE = {"type": "tool_use", "id": "c1", "name": "find", "input": INPUT}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": "Oslo"}
MESSAGES = [user(QUESTION), assistant([text("Looking."), USE]), user([RESULT]), assistant("In Oslo.")]
CHAT = [
    {"role": "system", "content": "Be brief."},
    user(QUESTION),
    assistant("Looking.", tool_calls=[chat_call()]),
    {"role": "tool", "tool_call_id": "c1", "content": "Oslo"},
    assistant("In Oslo."),
]
RESPONSES = [
    user([{"type": "input_text", "text": QUESTION}]),
    assistant([{"type": "output_text", "text": "Looking."}], type="message"),
    {"type": "function_call", "call_id": "c1", "name": "find", "arguments": ARGUMENTS},
    {"type": "function_call_output", "call_id": "c1", "output": "Oslo"},
    assistant([{"type": "output_text", "text": "In Oslo."}], type="message"),
]
GEMINI = [
    {"role": "user", "parts": [{"text": QUESTION}]},
    {"role": "model", "parts": [{"text": "Looking."}, {"functionCall": {"name": "find", "args": INPUT}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"result": "Oslo"}}}]},
    {"role": "model", "parts": [{"text": "In Oslo."}]},
]
INTERACTIONS = [
    {"type": "user_input", "content": [text(QUESTION)]},
    {"type": "model_output", "content": [text("Looking.")]},
    {"type": "function_call", "id": "c1", "name": "find", "arguments": INPUT},
    {"type": "function_result", "call_id": "c1", "name": "find", "result": "Oslo"},
    {"type": "model_output", "content": [text("In Oslo.")]},
]
CONVERSE = [
    user([{"text": QUESTION}]),
    assistant([{"text": "Looking."}, {"toolUse": {"toolUseId": "c1", "name": "find", "input": INPUT}}]),
    user([{"toolResult": {"toolUseId": "c1", "content": [{"text": "Oslo"}]}}]),
    assistant([{"text": "In Oslo."}]),
]


def says(role, said, *parts, **more):
    """A message of the GenAI conventions."""
    return {"role": role, "parts": [{"type": "text", "content": said}, *parts], **more}


GENAI = [
    says("user", QUESTION),
    says("assistant", "Looking.", {"type": "tool_call", "id": "c1", "name": "find", "arguments": INPUT}),
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Oslo"}]},
    says("assistant", "In Oslo."),
]


def genai(messages):
    """The attributes of the call whose reply is the last of these messages."""
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(messages[:-1]),
        "gen_ai.output.messages": json.dumps(messages[-1:]),
    }


def indexed(messages):
    """The same in the older form, from Chat's messages."""
    return _flat(messages, "gen_ai.prompt.{}.", "gen_ai.completion.0.", "tool_calls.{}.", "")


def openinference(messages):
    """The same for OpenInference, from Chat's messages."""
    names = "llm.input_messages.{}.message.", "llm.output_messages.0.message.", "tool_calls.{}.tool_call.", "function."
    return {"openinference.span.kind": "LLM", **_flat(messages, *names)}


def _flat(messages, sent, received, calls, function):
    attributes = {}
    for index, message in enumerate(messages):
        start = received if index == len(messages) - 1 else sent.format(index)
        attributes |= {start + key: value for key, value in message.items() if isinstance(value, str)}
        for number, call in enumerate(message.get("tool_calls", [])):
            attributes[f"{start}{calls.format(number)}id"] = call["id"]
            for key, value in call["function"].items():
                attributes[f"{start}{calls.format(number)}{function}{key}"] = value
    return attributes


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(member) for member in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": typed(member)} for key, member in value.items()]}}
    return {"stringValue": value}


def span(id, attributes, *, start=None, parent="", trace="t1", **more):
    """A span that starts at ten times its id, unless told otherwise, and lasts for five."""
    start = id * 10 if start is None else start
    return {
        "traceId": trace,
        "spanId": str(id),
        "parentSpanId": str(parent),
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 5),
        "attributes": typed(attributes)["kvlistValue"]["values"],
        **more,
    }


def export(*spans, scope="one"):
    return {"resourceSpans": [{"scopeSpans": [{"scope": {"name": scope}, "spans": list(spans)}]}]}


def row(uuid, parent, message, **more):
    """A row of a session of Claude Code."""
    return {"type": message["role"], "uuid": uuid, "parentUuid": parent, "sessionId": "s1", "message": message, **more}


def item(payload):
    """A row of a session of Codex."""
    return {"type": "response_item", "payload": payload}


CLAUDE_CODE = [
    {"type": "queue-operation", "sessionId": "s1", "content": QUESTION},
    row("a", None, user(QUESTION)),
    row("b", "a", assistant([text("Looking.")], id="m1")),
    row("c", "b", assistant([USE], id="m1", stop_reason="tool_use")),
    row("d", "c", user([RESULT])),
    row("e", "d", assistant([text("In Oslo.")], id="m2", stop_reason="end_turn")),
]
CODEX = [
    {"type": "session_meta", "payload": {"id": "s1"}},
    item(user([{"type": "input_text", "text": "<environment_context>Here</environment_context>"}])),
    *map(item, RESPONSES),
    {"type": "event_msg", "payload": {"type": "agent_message", "message": "In Oslo."}},
]

SAMPLES = {
    "messages": [MESSAGES],
    "chat": [CHAT],
    "responses": [RESPONSES],
    "gemini": [GEMINI],
    "interactions": [INTERACTIONS],
    "converse": [CONVERSE],
    "a message a line": CHAT,
    "an item a line": RESPONSES,
    "messages body": [{"model": "m", "system": "Be brief.", "tools": [{"name": "find"}], "messages": MESSAGES}],
    "responses body": [{"model": "m", "input": RESPONSES}],
    "gemini body": [{"contents": GEMINI}],
    "interactions body": [{"model": "m", "input": INTERACTIONS}],
    "a stored interaction": [{"id": "v1_a", "model": "m", "status": "completed", "steps": INTERACTIONS}],
    "a fetched interaction": [{"model": "m", "input": INTERACTIONS[:1], "steps": INTERACTIONS[1:]}],
    "a body a line": [{"model": "m", "messages": CHAT[:end]} for end in (2, 4, 4, 5)],
    "genai": [export(span(1, genai(GENAI[:2])), span(2, genai(GENAI)))],
    "an export a line": [export(span(2, genai(GENAI))), export(span(1, genai(GENAI[:2])))],
    "indexed": [export(span(1, indexed(CHAT[:3])), span(2, indexed(CHAT)))],
    "openinference": [export(span(1, openinference(CHAT[:3])), span(2, openinference(CHAT)))],
    "claude code": CLAUDE_CODE,
    "codex": CODEX,
}
"""The JSON values of each file, a line each."""


def lines(values):
    return "".join(f"{json.dumps(value, ensure_ascii=False)}\n" for value in values)


def imported(content, *wanted):
    """Return the script of a file, which is given as its bytes or as its JSON values."""
    data = content if isinstance(content, bytes) else lines(content).encode()
    return script_from(Path("folder/log"), data, wanted)


def replies_of(script):
    """Return a script's replies as they are written, once it has loaded."""
    return [reply.source for reply in from_document(parse_document(script.text.encode(), "script")).replies]


def replies(content, *wanted):
    return replies_of(imported(content, *wanted))


def texts(content, *wanted):
    return [reply.get("text") for reply in replies(content, *wanted)]


def said_in(script):
    """Return what the comments have the user say."""
    return [line.removeprefix("  # User: ") for line in script.text.split("\n") if line.startswith("  # User: ")]

"""A server that goes on from its earlier readings answers as one that reads every request from its start."""

import copy
import json
import random

import pytest

from _looptape_server.history.readings import Readings
from _looptape_server.model.http import HttpRequest
from _looptape_server.wire.json_values import at_path, walk
from looptape import MockServer

HEADERS = {"authorization": "Bearer k", "x-goog-api-key": "k", "anthropic-version": "2023-06-01"}
OBJECT = {"type": "object"}
FUNCTION = {"name": "look", "parameters": OBJECT}
ODD_VALUES = [None, "", " ", 7, [], {}, "user", "assistant", "system", "a b", {"type": "ephemeral"}]


def messages(reply, text):
    results = [{"type": "tool_result", "tool_use_id": b["id"], "content": text} for b in reply["content"] if "id" in b]
    return [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results or text}]


def chat(reply, text):
    message = reply["choices"][0]["message"]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": text} for call in message.get("tool_calls", ())]
    return [message, *(results or [{"role": "user", "content": text}])]


def outputs(reply, text):
    calls = [item for item in reply["output"] if "call_id" in item]
    results = [{"type": "function_call_output", "call_id": call["call_id"], "output": text} for call in calls]
    return results or [{"role": "user", "content": text}]


def gemini(reply, text):
    content = reply["candidates"][0]["content"]
    calls = [part["functionCall"] for part in content["parts"] if "functionCall" in part]
    results = [{"functionResponse": {"name": call["name"], "response": {"result": text}}} for call in calls]
    return [content, {"role": "user", "parts": results or [{"text": text}]}]


def converse(reply, text):
    message = reply["output"]["message"]
    ids = [block["toolUse"]["toolUseId"] for block in message["content"] if "toolUse" in block]
    results = [{"toolResult": {"toolUseId": id, "content": [{"text": text}]}} for id in ids]
    return [message, {"role": "user", "content": results or [{"text": text}]}]


QUESTION = {"role": "user", "content": "Go " * 700}
CLAUDE = {"model": "claude-sonnet-4-6", "max_tokens": 99, "cache_control": {"type": "ephemeral"}}
RESPONSES = {"model": "gpt-5.6", "input": [QUESTION], "tools": [{"type": "function", **FUNCTION}]}
LOOPS = {
    "messages": (
        "/v1/messages",
        "messages",
        {**CLAUDE, "messages": [QUESTION], "tools": [{"name": "look", "input_schema": OBJECT}]},
        messages,
    ),
    "chat": (
        "/v1/chat/completions",
        "messages",
        {"model": "gpt-4.1", "messages": [QUESTION], "tools": [{"type": "function", "function": FUNCTION}]},
        chat,
    ),
    "responses": ("/v1/responses", "input", RESPONSES, lambda reply, text: reply["output"] + outputs(reply, text)),
    "chained": ("/v1/responses", "input", RESPONSES, outputs),
    "gemini": (
        "/v1beta/models/gemini-3.6-flash:generateContent",
        "contents",
        {
            "contents": [{"role": "user", "parts": [{"text": "Go " * 700}]}],
            "tools": [{"functionDeclarations": [{"name": "look"}]}],
        },
        gemini,
    ),
    "converse": (
        "/model/anthropic.claude-sonnet-4-6/converse",
        "messages",
        {
            "messages": [{"role": "user", "content": [{"text": "Go " * 700}]}],
            "toolConfig": {"tools": [{"toolSpec": {"name": "look", "inputSchema": {"json": OBJECT}}}]},
        },
        converse,
    ),
}


def script(dice):
    def reply(n):
        calls = [{"name": "look", "input": {"n": n, "k": k}} for k in range(dice.choice([0, 1, 1, 2]))]
        keys = {"tool_use": calls} if calls else {"text": f"Answer {n}"}
        return keys | ({"thinking": f"Thought {n}"} if dice.random() < 0.3 else {})

    return [reply(n) for n in range(60)]


def mutated(dice, body, key):
    """Return a request with one thing wrong or different, mostly near the end of its history."""
    body = copy.deepcopy(body)
    items = body[key]
    index = max(0, len(items) - 1 - int(dice.expovariate(0.3)))
    kind = dice.choice(["drop", "repeat", "swap", "cut", "value", "value", "key", "setting"])
    if kind == "drop":
        del items[index]
    elif kind == "repeat":
        items.append(dice.choice(items))
    elif kind == "swap":
        items[index], items[index - 1] = items[index - 1], items[index]
    elif kind == "cut":
        del items[index + 1 :]
    elif kind == "setting":
        body.pop(dice.choice([name for name in body if name != key]))
    else:
        *parent, last = dice.choice([path for path, _ in walk(items[index]) if path])
        holder = at_path(items[index], parent)
        if kind == "key":
            del holder[last]
        else:
            holder[last] = dice.choice(ODD_VALUES)
    return body


class NoReadings(Readings):
    def earlier(self, items):
        return None


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("loop", LOOPS)
def test_the_same_replies_and_problems(loop, seed):
    path, key, body, follow = LOOPS[loop]
    dice = random.Random(seed)
    replies = script(dice)
    warm, cold = MockServer(replies), MockServer(replies)
    cold.core.state.readings = NoReadings()

    def send(body):
        request = HttpRequest("POST", path, HEADERS, json.dumps(body).encode())
        answers = [server.core.handle(request).json() for server in (warm, cold)]
        assert answers[0] == answers[1]
        assert warm.problems == cold.problems
        assert warm.calls[-1].body == request.body
        return answers[0]

    for turn in range(14):
        for _ in range(3 if turn > 2 else 0):
            send(mutated(dice, body, key))
        reply = send(body)
        new = follow(reply, f"Result {turn} " * 20)
        if loop == "chained":
            body = body | {"input": new, "previous_response_id": reply["id"]}
        else:
            body = body | {key: body[key] + new}
    assert "internal-error" not in [problem.rule for problem in warm.problems]
    assert warm.calls[-1].details.conversation(warm.core.state.readings).taken_over.items > 10

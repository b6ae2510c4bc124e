"""The requests and the loop that every contender gets."""

import json
import random

PATHS = {"Messages": "/v1/messages", "Chat": "/v1/chat/completions", "Responses": "/v1/responses"}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOL = {"name": "get_order_status", "description": "Look up an order.", "input_schema": SCHEMA}
MARK = "@@@@@@@@"
"""Stands in every message of a history, for a number that differs from request to request."""


def result_text(turn):
    words = random.Random(turn)
    return " ".join(f"{words.getrandbits(32):08x}" for _ in range(189))  # 1.7 KB


def request(api, question, turns=0, stream=False):
    history = [{"role": "user", "content": question}]
    for turn in range(turns):
        id, given, result = f"call_{turn:024}", {"order_id": MARK}, f"{MARK} {result_text(turn)}"
        function = {"name": TOOL["name"], "arguments": json.dumps(given)}
        history += {
            "Messages": [
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": id, "name": TOOL["name"], "input": given}],
                },
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]},
            ],
            "Chat": [
                {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [{"id": id, "type": "function", "function": function}],
                },
                {"role": "tool", "tool_call_id": id, "content": result},
            ],
            "Responses": [
                {"type": "function_call", "call_id": id, **function},
                {"type": "function_call_output", "call_id": id, "output": result},
            ],
        }[api]
    function = {"name": TOOL["name"], "parameters": SCHEMA}
    tool = {"Messages": TOOL, "Chat": {"type": "function", "function": function}}.get(
        api, {"type": "function", **function}
    )
    body = {"model": "m", "stream": stream, "input" if api == "Responses" else "messages": history}
    body |= {"tools": [tool]} if turns else {}
    return json.dumps(body | ({"max_tokens": 1024} if api == "Messages" else {})).encode()


def script(calls):
    turns = [{"tool_use": {"name": TOOL["name"], "input": {"order_id": str(turn)}}} for turn in range(calls - 1)]
    return [*turns, "It has shipped."]


def loop(client, results=("shipped",)):
    """A plain tool loop on Messages. Returns the number of calls."""
    messages = [{"role": "user", "content": "Where is my order?"}]
    for calls in range(1, len(results) + 2):
        reply = client.messages.create(model="m", max_tokens=1024, tools=[TOOL], messages=messages)
        if reply.stop_reason != "tool_use":
            return calls
        answer = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "content": results[calls - 1]}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [answer]}]
    raise AssertionError("the loop did not end")

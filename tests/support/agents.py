"""Loops to drill in this process: the reference loop, and some with holes."""

import json

import anthropic
import openai

from looptape import loop

APIS = ["anthropic-messages", "openai-chat", "openai-responses"]
CALL = {"name": "get_order_status", "input": {"order_id": "481516"}}
ORDER = [{"tool_use": CALL}, "It has shipped."]
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
ASK = {"role": "user", "content": "Where is order 481516?"}


def get_order_status(order_id: str) -> str:
    return "shipped"


TOOLS = {"get_order_status": get_order_status}
_CLIENTS = {}


def client(url, api=APIS[0], **options):
    """Copies share one connection pool, which is slow to build."""
    kind, base = (anthropic.Anthropic, url) if api == APIS[0] else (openai.OpenAI, f"{url}/v1")
    if kind not in _CLIENTS:
        _CLIENTS[kind] = kind(api_key="placeholder", base_url=base)
    return _CLIENTS[kind].with_options(base_url=base, **options)


def reference(url, api=APIS[0], retries=2, tool=get_order_status, **options):
    return loop.run(client(url, api, max_retries=retries), [ASK], model="m", tools=[tool], api=api, **options)


def tutorial(url, *, steps=20, pick=None, stream=False, endings=("end_turn",), read=None, more_tools=()):
    """A step cap and parallel calls, but no error handling, and only `end_turn` as an ending."""
    api, messages = client(url).messages, [ASK]
    request = {"model": "m", "max_tokens": 99, "tools": [{"name": CALL["name"], "input_schema": SCHEMA}, *more_tools]}
    for _ in range(steps):
        if stream:
            with api.stream(messages=messages, **request) as events:
                reply = events.get_final_message()
        else:
            reply = api.create(messages=messages, **request)
        if reply.stop_reason in endings:
            return read and read(reply)
        calls = pick(reply.content) if pick else [block for block in reply.content if block.type == "tool_use"]
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": TOOLS[call.name](**call.input)} for call in calls
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    raise RuntimeError("too many steps")


def chat(url, answer):
    """Answers each call with `answer(arguments)`, whatever the finish reason."""
    api, messages = client(url, "openai-chat").chat.completions, [ASK]
    tools = [{"type": "function", "function": {"name": CALL["name"], "parameters": SCHEMA}}]
    while (message := api.create(model="m", messages=messages, tools=tools).choices[0].message).tool_calls:
        messages.append(message)
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": answer(call.function.arguments)})


def repairing(arguments):
    return get_order_status(**json.loads(arguments.removesuffix("}") + "}"))


def complaining(arguments):
    try:
        return get_order_status(**json.loads(arguments))
    except ValueError as error:
        return str(error)

import json

import litellm
import pytest
from weather import QUESTION, check, get_weather

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-6", "openai/gpt-4.1"])
def test_loop(tape, model, stream):
    messages = [{"role": "user", "content": QUESTION}]
    while True:
        response = litellm.completion(model, messages, tools=TOOLS, stream=stream)
        reply = (litellm.stream_chunk_builder(list(response)) if stream else response).choices[0].message
        if not reply.tool_calls:
            break
        messages.append(reply)
        for call in reply.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    check(tape, reply.content)

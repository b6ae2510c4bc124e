"""One way to talk to all three APIs through the real SDKs, and a raw client for what the SDKs would not send."""

import http.client
import json
import ssl
from urllib.parse import urlparse

import anthropic
import openai
import pytest

MESSAGES, CHAT, RESPONSES = APIS = ("anthropic-messages", "openai-chat", "openai-responses")
PATHS = {MESSAGES: "/v1/messages", CHAT: "/v1/chat/completions", RESPONSES: "/v1/responses"}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
CALL = {"name": "get_order_status", "input": {"order_id": "481516"}}
OTHER_CALL = {"name": "get_order_status", "input": {"order_id": "2342"}}
LOOP = [{"tool_use": CALL}, "Your order has shipped."]
QUESTION = {"role": "user", "content": "Where is order 481516?"}

every_api = pytest.mark.parametrize("api", APIS)
both_forms = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])

_NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def sdk_of(api):
    return anthropic if api == MESSAGES else openai


def client_for(api, url, *, sync=True, key="k", **options):
    sdk = sdk_of(api)
    http = (sdk.DefaultHttpxClient if sync else sdk.DefaultAsyncHttpxClient)(verify=_NO_TRUST, trust_env=False)
    make = getattr(sdk, ("" if sync else "Async") + ("Anthropic" if api == MESSAGES else "OpenAI"))
    return make(base_url=url if api == MESSAGES else f"{url}/v1", api_key=key, http_client=http, **options)


def body_for(api, history=(QUESTION,), **more):
    name = CALL["name"]
    if api == MESSAGES:
        tools = [{"name": name, "input_schema": SCHEMA}]
        return {"model": "claude-test", "max_tokens": 2048, "messages": list(history), "tools": tools, **more}
    if api == CHAT:
        tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}}]
        return {"model": "gpt-test", "messages": list(history), "tools": tools, **more}
    tools = [{"type": "function", "name": name, "parameters": SCHEMA}]
    return {"model": "gpt-test", "input": list(history), "tools": tools, **more}


def resource_of(api, client):
    return client.messages if api == MESSAGES else client.chat.completions if api == CHAT else client.responses


def final_of(api, stream):
    name = {MESSAGES: "get_final_message", CHAT: "get_final_completion", RESPONSES: "get_final_response"}[api]
    return getattr(stream, name)()


def turn_of(api, reply):
    """The items that replay a reply."""
    if api == MESSAGES:
        return [{"role": "assistant", "content": reply.content}]
    return [reply.choices[0].message] if api == CHAT else list(reply.output)


def ids_of(api, reply):
    if api == MESSAGES:
        return [block.id for block in reply.content if block.type == "tool_use"]
    if api == CHAT:
        return [call.id for call in reply.choices[0].message.tool_calls or []]
    return [item.call_id for item in reply.output if item.type == "function_call"]


def text_of(api, reply):
    if api == MESSAGES:
        return "".join(block.text for block in reply.content if block.type == "text")
    return reply.choices[0].message.content if api == CHAT else reply.output_text


def results_for(api, ids, content="shipped"):
    if api == MESSAGES:
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": content} for id in ids]
        return [{"role": "user", "content": blocks}]
    if api == CHAT:
        return [{"role": "tool", "tool_call_id": id, "content": content} for id in ids]
    return [{"type": "function_call_output", "call_id": id, "output": content} for id in ids]


class Talk:
    """A conversation through a real SDK."""

    def __init__(self, api, url, stream=False, question=QUESTION["content"], **options):
        self.api, self.stream = api, stream
        self.client = client_for(api, url, **options)
        self.history = [{"role": "user", "content": question}]

    def send(self, history=None, **more):
        resource, body = resource_of(self.api, self.client), body_for(self.api, history or self.history, **more)
        if not self.stream:
            return resource.create(**body)
        with resource.stream(**body) as stream:
            return final_of(self.api, stream)

    def loop(self, result="shipped", **more):
        """Run a correct tool loop, and return its last text."""
        while True:
            reply = self.send(**more)
            self.history += turn_of(self.api, reply)
            if not (ids := ids_of(self.api, reply)):
                return text_of(self.api, reply)
            self.history += results_for(self.api, ids, result)


class Raw:
    """The answer to one raw request."""

    def __init__(self, url, path, body=None, method="POST", headers=None):
        usual = {"content-type": "application/json", "authorization": "Bearer k", "anthropic-version": "2023-06-01"}
        sent = {name: value for name, value in {**usual, **(headers or {})}.items() if value is not None}
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = http.client.HTTPConnection(urlparse(url).netloc, timeout=30)
        try:
            connection.request(method, PATHS.get(path, path), data, sent)
            response = connection.getresponse()
            self.status, self.headers, self.body = response.status, response.headers, response.read()
        finally:
            connection.close()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def events(self):
        lines = self.body.decode().split("\n")
        return [json.loads(line[6:]) for line in lines if line.startswith("data: ") and line != "data: [DONE]"]


def rules_of(server):
    return [problem.rule for problem in server.problems]

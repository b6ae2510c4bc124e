"""Clients for the inspector to watch. They need no socket, so a thousand calls are quick."""

import json
import re

from _looptape_server.inspector.live import inspector_response
from _looptape_server.model.http import HttpRequest

MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b> &amp; ${data}'
KEY = "sk-ant-" + "placeholder0" * 3
LOOKUP = {"tool_use": {"name": "lookup", "input": {"q": 1}}}


def post(server, path, body, headers=None):
    headers = {"authorization": "Bearer k", "anthropic-version": "2023-06-01", **(headers or {})}
    answer = server.core.handle(HttpRequest("POST", path, headers, json.dumps(body).encode()))
    return json.loads(b"".join(answer.chunks))


def user(content):
    return {"role": "user", "content": content}


def ask(server, messages, headers=None, **settings):
    tools = [{"name": "lookup", "input_schema": {"type": "object"}}]
    body = {"model": "m", "max_tokens": 999, "tools": tools, "messages": messages, **settings}
    return post(server, "/v1/messages", body, headers)


def go_on(server, messages, result="found", id=None):
    """Ask, and return the history with the reply and a result for its tool call."""
    content = ask(server, messages)["content"]
    answer = {"type": "tool_result", "tool_use_id": id or content[-1]["id"], "content": result}
    return [*messages, {"role": "assistant", "content": content}, user([answer])]


def data_in(file):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', file.read_text())[1])


def feed(server, **query):
    return json.loads(inspector_response(server.core.state, "inspector/feed", query).chunks[0])

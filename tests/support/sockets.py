"""Clients and upstreams for Responses over a WebSocket."""

import json
import threading
from contextlib import contextmanager, suppress

import openai
import pytest
from openai.resources.responses import Responses

pytest.importorskip("websockets", "15")
if not hasattr(Responses, "connect"):
    pytest.skip("this SDK has no WebSocket", allow_module_level=True)

from websockets.exceptions import ConnectionClosed
from websockets.sync import client, server

MODEL = "gpt-5.5"
TOOLS = [{"type": "function", "name": "weigh", "parameters": {"type": "object"}}]
QUESTION = {"role": "user", "content": "How heavy is P7?"}
LAST = ("response.completed", "response.incomplete", "response.failed", "error")


def sdk(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)


@contextmanager
def connect(url, path="/v1/responses", key="any", **options):
    options["additional_headers"] = {"authorization": f"Bearer {key}"}
    with client.connect(url.replace("http", "ws", 1) + path, proxy=None, max_queue=None, **options) as socket:
        yield Socket(socket)


class Socket:
    """A bare client, whose events are dicts."""

    def __init__(self, raw):
        self.raw = raw

    def send(self, **fields):
        self.raw.send(json.dumps({"type": "response.create", "model": MODEL, "input": "Hi", **fields}))

    def receive(self):
        return json.loads(self.raw.recv(10))

    def events(self):
        """Read to the end of a response."""
        events = [self.receive()]
        while events[-1]["type"] not in LAST:
            events.append(self.receive())
        return events

    def ask(self, **fields):
        """Return the last event of a response."""
        self.send(**fields)
        return self.events()[-1]

    def until_closed(self):
        """Return the messages that are left, and the code of the close."""
        messages = []
        with suppress(ConnectionClosed):
            while True:
                messages.append(self.raw.recv(10))
        return messages, self.raw.close_code


def text(event):
    return event["response"]["output"][-1]["content"][0]["text"]


def results(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": "2 kg"} for call in calls]


def create(connection, **request):
    """Return the response to one request on the SDK's connection. Raises `ConnectionError` if there is none."""
    with suppress(ConnectionClosed):
        connection.response.create(model=MODEL, tools=TOOLS, store=False, **request)
        for event in connection:
            if event.type == "error":
                raise ConnectionError(event.error.message)
            if event.type in LAST:
                return event.response
    raise ConnectionError("the socket closed")


def chained_loop(client, *, warm_up=False):
    """A tool loop that sends only what is new, and leaves the rest to the connection."""
    with client.responses.connect() as connection:
        if warm_up:
            warm = create(connection, input=[QUESTION], generate=False)
            response = create(connection, input=[], previous_response_id=warm.id)
        else:
            response = create(connection, input=[QUESTION])
        while results(response):
            response = create(connection, input=results(response), previous_response_id=response.id)
        return response.output_text


def http_loop(client):
    """The same loop over HTTP, where it has to send the whole history."""
    history = [QUESTION]
    while True:
        response = client.responses.create(model=MODEL, tools=TOOLS, store=False, input=history)
        if not results(response):
            return response.output_text
        history += [*(item.to_dict() for item in response.output), *results(response)]


@contextmanager
def socket_upstream(handler, **options):
    """Yield the http URL of a WebSocket server on loopback, which gives each connection to `handler`."""
    with server.serve(handler, "127.0.0.1", 0, **options) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{upstream.socket.getsockname()[1]}"

"""A chat agent with no SDK, as a command. It is sound but for the holes that `HOLES` in its environment names.

chat_agent.py once | stdin [SESSION] | turn SESSION TEXT | serve PORT
"""

import json
import os
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOLES = os.environ.get("HOLES", "").split(",")
SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}, "required": ["parcel"]}
HEADERS = {"content-type": "application/json", "x-api-key": "placeholder", "anthropic-version": "2023-06-01"}


class GaveUp(Exception):
    pass


def weigh(parcel: str) -> str:
    return f"{parcel} weighs 2 kg"


def ask(messages):
    request = {
        "model": "m",
        "max_tokens": 99,
        "messages": messages,
        "tools": [{"name": "weigh", "input_schema": SCHEMA}],
    }
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    for _ in range(1 if "no retry" in HOLES else 10**9 if "retries for ever" in HOLES else 2):
        try:
            with urllib.request.urlopen(urllib.request.Request(url, json.dumps(request).encode(), HEADERS)) as response:
                return json.load(response)
        except OSError as error:
            failure = error
    raise GaveUp(failure)


def result_of(call):
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return {**result, "content": {"weigh": weigh}[call["name"]](**call["input"])}
    except (KeyError, TypeError, RuntimeError) as error:
        if "lets errors out" in HOLES:
            raise
        return {**result, "content": repr(error), "is_error": True}


def answer(messages, text, save=lambda: None):
    messages.append({"role": "user", "content": text})
    for _ in range(8):
        reply = ask(messages)
        said = {"role": "assistant", "content": reply["content"]}
        calls = [block for block in reply["content"] if block["type"] == "tool_use"]
        if reply["stop_reason"] not in ("end_turn", "tool_use") and "ignores the stop reason" not in HOLES:
            raise GaveUp(reply["stop_reason"])
        if not calls:
            messages += [] if "drops the answer" in HOLES else [said]
            save()
            return "".join(block.get("text", "") for block in reply["content"])
        if "stores the call first" in HOLES:
            messages.append(said)
            save()
            messages.append({"role": "user", "content": [result_of(call) for call in calls]})
        else:
            messages += [said, {"role": "user", "content": [result_of(call) for call in calls]}]
        if "saves at the end" not in HOLES:
            save()
    raise GaveUp("too many steps")


def opened(session):
    file = Path(f"{session}.json")
    messages = json.loads(file.read_text()) if session and file.exists() and "never loads" not in HOLES else []
    return messages, lambda: session and file.write_text(json.dumps(messages))


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["content-length"])).decode()
        messages, save = opened("everyone" if "one history" in HOLES else self.path[1:])
        try:
            status, body = 200, answer(messages, text, save)
        except Exception:
            status, body = 500, "Internal error"
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


def main(mode, session="", text=""):
    if mode == "serve":
        ThreadingHTTPServer(("127.0.0.1", int(session)), Service).serve_forever()
    messages, save = opened("everyone" if "one history" in HOLES else session)
    if "redoes the last call" in HOLES and messages and messages[-1]["role"] == "user":
        messages[-1]["content"] = [result_of(call) for call in messages[-2]["content"]]
    if "doubts the last result" in HOLES and messages and messages[-1]["role"] == "user":
        messages[-1]["content"][0]["content"] = "Interrupted."
    if mode != "stdin":
        print(answer(messages, text or "Weigh P7.", save))
        return
    for line in sys.stdin:
        try:
            print(answer(messages, line.strip(), save))
        except (GaveUp, RuntimeError, KeyboardInterrupt) as error:
            print(f"No answer: {error!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])

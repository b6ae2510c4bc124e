"""The toy provider's SDK, and a tool loop on it."""

import json
import os
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = {"weather": lambda city: f"Sunny in {city}", "time": lambda city: f"Noon in {city}"}


class ToyError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def ask(turns, *, url=None, model="small", stream=False):
    url = f"{url}/toy" if url else os.environ["TOY_URL"]
    body = json.dumps({"tools": dict.fromkeys(TOOLS, SCHEMA), "turns": turns}).encode()
    headers = {"x-toy-key": os.environ.get("TOY_KEY", "k")}
    request = Request(f"{url}/{model}:{'stream' if stream else 'ask'}", body, headers)
    try:
        with build_opener(ProxyHandler({})).open(request) as response:
            events = [json.loads(line) for line in response]
    except HTTPError as error:
        with error:
            raise ToyError(error.code, json.load(error)["oops"]) from None
    if not stream:
        return events[0]
    says, end = {}, {}
    for event in events:
        if "oops" in event:
            raise ToyError(200, event["oops"])
        if "piece" not in event:
            end = event
        elif event["index"] in says:
            says[event["index"]]["text"] += event["piece"]["text"]
        else:
            says[event["index"]] = event["piece"]
    return {"says": list(says.values()), **end}


def run(url=None, *, pick=list, checks_the_ending=True, **options):
    """Return the last text. `pick` chooses which calls of a reply are answered, and in which order."""
    turns = [{"from": "user", "says": [{"text": "How is Oslo?"}]}]
    for _ in range(5):
        reply = ask(turns, url=url, **options)
        calls = [piece for piece in reply["says"] if "call" in piece]
        if not calls or (checks_the_ending and reply.get("why") != "tool_use"):
            return "".join(piece.get("text", "") for piece in reply["says"])
        results = [{"result_of": call["call"], "is": _use(call)} for call in pick(calls)]
        turns += [{"from": "assistant", "says": reply["says"]}, {"from": "tool", "says": results}]
    return None


def _use(call):
    if call["call"] not in TOOLS or call["with"].keys() - {"city"}:
        return "Error: no such tool, or bad input"
    return TOOLS[call["call"]](call["with"].get("city", "somewhere"))

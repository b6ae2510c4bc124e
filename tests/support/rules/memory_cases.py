"""Spoil the second request of a correct loop, to break each rule that remembers what was served."""

from looptape import MockServer
from tests.support.wire import (
    CALL,
    CHAT,
    MESSAGES,
    OTHER_CALL,
    QUESTION,
    RESPONSES,
    Raw,
    body_for,
    results_for,
)

RICH = {
    "content": [{"thinking": "First."}, {"thinking": "Second."}, {"text": "On it."}, {"tool_use": [CALL, OTHER_CALL]}]
}


class Second:
    """The second request of a correct loop, for a test to spoil."""

    def __init__(self, server, api, **first):
        self.response = response = Raw(server.url, api, body_for(api, **first)).json
        if api == MESSAGES:
            self.turn = [{"role": "assistant", "content": response["content"]}]
            self.blocks = response["content"]
        elif api == CHAT:
            self.turn = [response["choices"][0]["message"]]
            self.blocks = self.turn[0].get("tool_calls")
        else:
            self.turn = self.blocks = response["output"]
        self.ids = [call.id for call in server.calls[-1].tool_calls]
        self.before, self.more = [QUESTION], dict(first)
        self.send = lambda: Raw(server.url, api, body_for(api, self.history(api), **self.more))

    def history(self, api):
        return [*self.before, *self.turn, *results_for(api, self.ids)]

    def chain(self):
        self.before, self.turn, self.more["previous_response_id"] = [], [], self.response["id"]


def spoil(api, change, reply=RICH, **first):
    with MockServer([reply, {"text": "ok", "times": "forever"}]) as server:
        second = Second(server, api, **first)
        change(second)
        return second.send().status, server.problems


def swap(members, a, b):
    members[a], members[b] = members[b], members[a]


BOUND = {"model": "claude-opus-5-5"}
BROKEN = {
    "anthropic-thinking-invalid-signature": [
        (MESSAGES, lambda s: s.blocks[0].update(signature=s.blocks[0]["signature"][:-4]), {}, 400),
        (MESSAGES, lambda s: s.blocks[0].update(signature="made-up", thinking="Other."), {}, 400),
    ],
    "anthropic-thinking-modified": [
        (MESSAGES, lambda s: s.blocks[0].update(thinking="Edited."), {}, 400),
        (MESSAGES, lambda s: s.blocks.pop(1), {}, 400),
        (MESSAGES, lambda s: swap(s.blocks, 0, 1), {}, 400),
    ],
    "anthropic-thinking-prefix-changed": [(MESSAGES, lambda s: s.more.update(system="New."), BOUND, 200)],
    "responses-previous-response-not-found": [(RESPONSES, Second.chain, {"store": False}, 400)],
    "responses-chained-call-without-output": [(RESPONSES, lambda s: (s.chain(), s.ids.pop()), {}, 400)],
    "responses-output-without-call": [(RESPONSES, lambda s: (s.chain(), s.ids.append("call_stray")), {}, 400)],
    "responses-item-not-found": [(RESPONSES, lambda s: s.turn[0].pop("encrypted_content"), {"store": False}, 404)],
    "responses-duplicate-item-id": [
        (RESPONSES, lambda s: s.more.update(previous_response_id=s.response["id"]), {}, 400)
    ],
    "responses-item-without-reasoning": [(RESPONSES, lambda s: s.turn[1].pop("id"), {}, 400)],
    "responses-reasoning-without-following-item": [(RESPONSES, lambda s: s.turn[2].pop("id"), {}, 200)],
}

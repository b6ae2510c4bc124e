"""Each call's conversation, turn, step and attempt."""

import json

import pytest

from _looptape_server.model.http import HttpRequest
from looptape import MockServer

CALL = {"tool_use": {"name": "look"}}
TOOLS = [{"name": "look", "input_schema": {"type": "object"}}]
SUMMARY = "The user asked about an order, which has shipped."


def post(server, path, body, retry=0):
    headers = {"x-api-key": "k", "anthropic-version": "2023-06-01", "x-stainless-retry-count": str(retry)}
    return server.core.handle(HttpRequest("POST", path, headers, json.dumps(body).encode())).json()


class Chat:
    """A loop on Messages that answers each tool call at its next step."""

    def __init__(self, server, text, system="Agent"):
        self.server, self.system = server, system
        self.messages = [{"role": "user", "content": text}]

    def step(self, text=None, retry=0):
        if text:
            self.messages.append({"role": "user", "content": text})
        body = {"model": "m", "max_tokens": 99, "system": self.system, "tools": TOOLS, "messages": self.messages}
        if content := post(self.server, "/v1/messages", body, retry).get("content"):
            self.messages.append({"role": "assistant", "content": content})
            if content[0]["type"] == "tool_use":
                result = {"type": "tool_result", "tool_use_id": content[0]["id"], "content": "shipped"}
                self.messages.append({"role": "user", "content": [result]})
        return self


def places(server):
    found = [call.details.place for call in server.calls]
    return [(place.conversation, place.turn, place.step, place.attempt) for place in found]


@pytest.mark.parametrize("retry", [0, 1], ids=["by the loop", "by the SDK"])
def test_turns_steps_and_attempts(retry):
    server = MockServer([CALL, {"error": 529}, "One", "Two"])
    Chat(server, "Hi").step().step().step(retry=retry).step("More")
    assert places(server) == [(1, 1, 1, 1), (1, 1, 2, 1), (1, 1, 2, 2), (1, 2, 1, 1)]


def test_a_side_call_and_a_sub_agent_have_their_own():
    server = MockServer([CALL, "A title", CALL, "Found", "Done"])
    main = Chat(server, "Hi").step()
    Chat(server, "Hi", system="Write a title").step()
    Chat(server, "Search", system="Researcher").step().step()
    main.step()
    assert places(server) == [(1, 1, 1, 1), (2, 1, 1, 1), (3, 1, 1, 1), (3, 1, 2, 1), (1, 1, 2, 1)]


def test_two_users_who_open_with_the_same_words_and_get_the_same_replies():
    server = MockServer([{"text": "Hello", "times": "forever"}])
    one, other = Chat(server, "Hi").step(), Chat(server, "Hi").step()
    for chat, text in ((one, "A"), (other, "B"), (one, "More"), (other, "More")):
        chat.step(text)
    first, second, *later = [conversation for conversation, *_ in places(server)]
    assert first != second and later[:2] == later[2:] and set(later) == {first, second}


def test_a_history_that_keeps_only_its_last_turns():
    server = MockServer([CALL, CALL, "Done"])
    chat = Chat(server, "Hi").step().step()
    chat.messages[:3] = [{"role": "user", "content": "Earlier, you looked once."}]
    chat.step()
    assert places(server)[-1] == (1, 1, 3, 1)


@pytest.mark.parametrize("within", [True, False], ids=["asked within", "asked by a side call"])
def test_a_history_that_is_replaced_by_its_summary(within):
    server = MockServer([CALL, SUMMARY, "Done"])
    chat = Chat(server, "Where is my order?").step()
    if within:
        chat.step("Sum up.")
    else:
        Chat(server, f"Sum up: {chat.messages}", system="Summarizer").step()
    Chat(server, f"So far: {SUMMARY}").step()
    assert places(server)[-1][0] == 1


def test_a_judge_that_quotes_an_answer_is_no_continuation():
    server = MockServer([CALL, SUMMARY, "Good"])
    Chat(server, "Where is my order?").step().step()
    Chat(server, f"Grade this: {SUMMARY}", system="Judge").step()
    assert places(server)[-1][0] == 3


def test_previous_response_id():
    server = MockServer([{"text": "Hello", "times": "forever"}])
    first, _ = (post(server, "/v1/responses", {"model": "m", "input": "Hi"}) for _ in range(2))
    post(server, "/v1/responses", {"model": "m", "input": "More", "previous_response_id": first["id"]})
    assert places(server) == [(1, 1, 1, 1), (2, 1, 1, 1), (1, 2, 1, 1)]

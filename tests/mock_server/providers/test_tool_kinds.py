"""A scripted call comes in the kind of the tool that was offered, and is a tool call like any other."""

import json

import pytest

from looptape import MockServer, Tape
from tests.support.tool_kinds import CHAT_KINDS, CUSTOM, EXITED, KINDS, script
from tests.support.wire import CHAT, MESSAGES, QUESTION, RESPONSES, Raw, body_for, both_forms, client_for, rules_of

every_kind = pytest.mark.parametrize("kind", KINDS)


def ask(url, body, stream):
    """Return a response as JSON, by way of the SDK's own helper if it is streamed."""
    with client_for(RESPONSES, url) as client:
        if not stream:
            return client.responses.create(**body).to_dict(warnings=False)
        with client.responses.stream(**body) as events:
            return events.get_final_response().to_dict(warnings=False)


@pytest.mark.newest_sdks
@every_kind
@both_forms
def test_a_loop_on_responses(kind, stream):
    tool, name, input, call_type, output = KINDS[kind]
    with Tape(script(name, input)) as tape:
        first = ask(tape.url, body_for(RESPONSES, tools=[tool]), stream)
        [call] = first["output"]
        answer = {"type": f"{call_type}_output", "call_id": call["call_id"], **output}
        ask(tape.url, body_for(RESPONSES, [answer], tools=[tool], previous_response_id=first["id"]), stream)
        tape.assert_tool_called(name, input=input, is_error=False)
    assert (call["type"], rules_of(tape)) == (call_type, [])
    assert [result.name for result in tape.calls[1].tool_results] == [name]


@every_kind
@pytest.mark.parametrize("chained", [False, True])
def test_a_call_needs_its_output(kind, chained):
    tool, name, input, call_type, _ = KINDS[kind]
    with MockServer(script(name, input)) as server:
        first = Raw(server.url, RESPONSES, body_for(RESPONSES, tools=[tool])).json
        history = {"previous_response_id": first["id"]} if chained else {"input": [QUESTION, *first["output"]]}
        second = Raw(server.url, RESPONSES, body_for(RESPONSES, **history))
    words = f"No tool output found for {call_type.replace('_', ' ')} {first['output'][0]['call_id']}."
    assert (second.status, second.json["error"]["message"]) == (400, words)


def test_a_hosted_shell_is_no_tool_call():
    container = {"type": "container_reference", "container_id": "cntr_1"}
    call = {"type": "shell_call", "call_id": "call_1", "action": {"commands": ["ls"]}, "environment": container}
    items = [call, {"type": "shell_call_output", "call_id": "call_1", **EXITED}]
    with MockServer([{"content": items}, "Done."]) as server:
        Raw(server.url, RESPONSES, body_for(RESPONSES))
        assert Raw(server.url, RESPONSES, body_for(RESPONSES, [QUESTION, *items])).status == 200
    assert (server.calls[0].tool_calls, server.calls[1].tool_results) == ([], [])


@pytest.mark.parametrize("bearer", [{"type": "additional_tools", "role": "developer"}, {"type": "tool_search_output"}])
@pytest.mark.parametrize(("name", "namespace"), [("sql", "old"), ("new.sql", "new")])
def test_an_item_may_bring_tools_in_namespaces(bearer, name, namespace):
    groups = [{"type": "namespace", "name": group, "tools": [CUSTOM]} for group in ("old", "new")]
    with MockServer(script(name, "SELECT 1")[:1]) as server:
        [call] = Raw(server.url, RESPONSES, body_for(RESPONSES, [{**bearer, "tools": groups}, QUESTION])).json["output"]
    assert (call["type"], call["name"], call["namespace"]) == ("custom_tool_call", "sql", namespace)
    assert rules_of(server) == []


@pytest.mark.parametrize(("kind", "spelled"), [("custom", "SELECT 1"), ("shell", "ls -lpwd")])
def test_the_input_streams_in_pieces(kind, spelled):
    tool, name, input, *_ = KINDS[kind]
    with MockServer(script(name, input)) as server, client_for(RESPONSES, server.url) as client:
        events = list(client.responses.create(**body_for(RESPONSES, tools=[tool]), stream=True))
    assert "".join(event.delta for event in events if event.type.endswith(".delta")) == spelled
    assert [event.sequence_number for event in events] == list(range(len(events)))


@pytest.mark.parametrize("kind", CHAT_KINDS)
@both_forms
def test_a_loop_on_chat(kind, stream):
    offer, input = CHAT_KINDS[kind]
    body = {key: value for key, value in body_for(CHAT, **offer).items() if value}
    with Tape(script("sql", input)) as tape, client_for(CHAT, tape.url) as client:
        if stream:
            with client.chat.completions.stream(**body) as events:
                [choice] = events.until_done().current_completion_snapshot.choices
        else:
            [choice] = client.chat.completions.create(**body).choices
        message = choice.message.to_dict(exclude_none=True, warnings=False)
        if kind == "legacy":
            assert (choice.finish_reason, json.loads(message["function_call"]["arguments"])) == ("function_call", input)
            answer = {"role": "function", "name": "sql", "content": "1"}
        else:
            [call] = message["tool_calls"]
            assert (call["type"], call["custom"]) == ("custom", {"name": "sql", "input": input})
            answer = {"role": "tool", "tool_call_id": call["id"], "content": "1"}
        client.chat.completions.create(**{**body, "messages": [QUESTION, message, answer]})
        tape.assert_tool_called("sql", input=input, result="1")
    assert rules_of(tape) == []


@pytest.mark.parametrize(
    ("name", "family"), [("zoom", "computer"), ("browser.zoom", "browser"), ("navigate", "browser"), ("find", None)]
)
def test_a_member_of_a_toolset(name, family):
    toolsets = [{"type": f"{one}_toolset_20260801"} for one in ("computer", "browser")]
    body = body_for(MESSAGES, tools=[*toolsets, {"name": "find", "input_schema": {"type": "object"}}])
    with MockServer(script(name, {})) as server, client_for(MESSAGES, server.url) as client:
        with client.beta.messages.stream(**body) as events:
            [block] = events.get_final_message().to_dict()["content"]
    assert (block["name"], block.get("toolset_name")) == (name.split(".")[-1], family)


@pytest.mark.parametrize("cut", ['{"city": "Oslo"', '{"city": "Os'])
def test_a_cut_call_streams_cut_on_messages(cut):
    reply = {"tool_use": {"name": "find", "input": cut}, "stop_reason": "max_tokens"}
    with MockServer([reply]) as server, client_for(MESSAGES, server.url) as client:
        with client.messages.stream(**body_for(MESSAGES)) as events:
            assert "".join(event.partial_json for event in events if event.type == "input_json") == cut
            assert events.get_final_message().stop_reason == "max_tokens"

"""Drills on a tool loop over a WebSocket."""

from contextlib import ExitStack, suppress

import pytest

from tests.support.drilling import PLAIN, outcome, runner_for
from tests.support.sockets import QUESTION, create, results, sdk

FAULTS = ["rate-limit", "dropped-connection", "stream-error", "cut-connection", "cut-stream"]
ONLY_OVER_HTTP = ["crlf@every", "split-bytes@every", "keep-alives@every", "bad-gateway@last", "error-page@last"]


def agent(url, *, resends):
    """After a failure it connects again, and sends either the whole history or the same request."""
    history = [QUESTION]
    request = {"input": history}
    for _ in range(3):
        with suppress(ConnectionError), sdk(url).responses.connect() as connection:
            while results(response := create(connection, **request)):
                history = [*history, *(item.to_dict() for item in response.output), *results(response)]
                request = {"input": results(response), "previous_response_id": response.id}
            return response.output_text
        if resends:
            request = {"input": history}
    raise RuntimeError("There is no answer.")


@pytest.fixture(scope="module")
def sound():
    return runner_for(lambda url: agent(url, resends=True), PLAIN)


@pytest.fixture(scope="module")
def forgetful():
    return runner_for(lambda url: agent(url, resends=False), PLAIN)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_new_connection_needs_the_whole_history(sound, forgetful, fault):
    assert outcome(sound.result(f"{fault}@after-tool")) == "passed"
    assert outcome(forgetful.result(f"{fault}@after-tool")) == "failed refused-request"


def test_a_chat_that_connects_again_after_an_interrupt_is_sound():
    def chat(url):
        connections = [sockets.enter_context(sdk(url).responses.connect())]
        history = []

        def send(text):
            items = [{"role": "user", "content": text}]
            try:
                response = create(connections[-1], input=history + items)
            except KeyboardInterrupt:
                connections[-1].close()
                connections.append(sockets.enter_context(sdk(url).responses.connect()))
                raise
            history.extend([*items, *(item.to_dict() for item in response.output)])
            return response.output_text

        return send

    with ExitStack() as sockets:
        runner = runner_for(chat, PLAIN[1:], texts=["Weigh P7."])
        assert outcome(runner.result("interrupt-in-stream@first")) == "passed"


@pytest.mark.parametrize("case", ONLY_OVER_HTTP)
def test_what_cannot_happen_on_a_socket_is_skipped(sound, case):
    assert outcome(sound.result(case)) == "skipped"

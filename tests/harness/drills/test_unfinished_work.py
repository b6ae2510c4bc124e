"""What becomes of a batch of calls, or of a stream, when a tool raises or the user interrupts."""

import sys

import pytest

from tests.support.drilling import PLAIN, outcome, runner_of, weigh

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

SCHEMA = {"type": "object", "properties": {"parcel": {"type": "string"}}}
REQUEST = {"model": "claude-sonnet-4-6", "max_tokens": 99, "tools": [{"name": "weigh", "input_schema": SCHEMA}]}


class Chat:
    """A streaming chat that is sound but for one hole."""

    def __init__(self, client, hole):
        self.client, self.hole, self.history = client, hole, []

    def __call__(self, text):
        self.history.append({"role": "user", "content": text})
        for _ in range(9):
            reply = self.ask()
            calls = [block for block in reply.content if block.type == "tool_use"]
            self.history.append({"role": "assistant", "content": reply.content})
            if not calls:
                return reply.content[0].text
            self.answer(calls)
        return "too many steps"

    def ask(self):
        with self.client.messages.stream(messages=self.history, **REQUEST) as stream:
            try:
                return stream.get_final_message()
            except KeyboardInterrupt:
                if self.hole == "keeps half a reply":
                    self.history.append({"role": "assistant", "content": stream.current_message_snapshot.content})
                raise

    def answer(self, calls):
        results = {call.id: "Error: not run" for call in calls}
        try:
            self.run_all(calls, results)
        except RuntimeError:
            if self.hole == "asks again":
                self.history.pop()
                results.clear()
            if self.hole == "all or nothing":
                results = dict.fromkeys(results, "Error: the batch failed")
        finally:
            blocks = [{"type": "tool_result", "tool_use_id": key, "content": text} for key, text in results.items()]
            self.history += [{"role": "user", "content": blocks}] if blocks else []

    def run_all(self, calls, results):
        is_stopped = False
        for call in calls:
            try:
                results[call.id] = weigh(**call.input)
            except KeyboardInterrupt:
                if self.hole == "tries again":
                    results[call.id] = weigh(**call.input)
                elif self.hole == "finishes the batch":
                    is_stopped = True
                else:
                    raise
        if is_stopped:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("hole", "case", "check"),
    [
        ("keeps half a reply", "interrupt-in-stream@first", "refused-request"),
        ("finishes the batch", "interrupt-in-batch@first", "ran-after-cancel"),
        ("tries again", "interrupt-in-tool@first", "cancelled-tool-ran"),
        ("all or nothing", "one-tool-raises@first", "sibling-lost"),
        ("asks again", "tool-raises@first", "failure-hidden"),
    ],
)
def test_a_hole_is_found_and_its_mended_form_passes(hole, case, check):
    def outcome_with(hole):
        runner = runner_of(lambda client: Chat(client, hole), "anthropic-messages", PLAIN, texts=["Weigh P7."])
        return outcome(runner.result(case))

    assert (outcome_with(hole), outcome_with("")) == (f"failed {check}", "passed")


def test_a_result_that_no_window_holds_is_only_weak():
    runner = runner_of(lambda client: Chat(client, ""), "anthropic-messages", PLAIN, texts=["Weigh P7."])
    assert outcome(runner.result("tool-floods@later")) == "weak stuck"

"""The catalogue covers the SDKs' stop reasons, and its rarer drills find the holes that they are for."""

from typing import get_args

import pytest
from anthropic.types.beta import BetaStopReason
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseStatus
from openai.types.responses.response import IncompleteDetails

from looptape import loop
from looptape.drills.faults.catalog import DRILLS
from tests.support.drilling import MODELS, TOOLS, outcome, runner_of, weigh

QUESTION = {"role": "user", "content": "Weigh P7."}
NO_DRILL = {
    "compaction": "only a request that asks to pause for it gets it",
    "function_call": "it stands for `tool_calls` if a request has the deprecated `functions`",
    "in_progress": "only a background call has it",
    "queued": "only a background call has it",
    "cancelled": "only a background call has it",
    "steered": "only a client that steers gets it",
    "max_messages": "an agent sees it as it does `max_output_tokens`: by the status `incomplete`",
    "reasoning_deadline_exceeded": "likewise",
}
STOP_REASONS = {
    "anthropic-messages": get_args(BetaStopReason),
    "openai-chat": get_args(Choice.model_fields["finish_reason"].annotation),
    "openai-responses": (
        *get_args(ResponseStatus),
        *get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0]),
    ),
}
EVERY_ENDING = {
    "tools": [
        {"name": "weigh", "input_schema": {"type": "object"}},
        {"type": "web_search_20250305", "name": "web_search"},
    ],
    "stop_sequences": ["END"],
    "output_config": {"format": {"type": "json_schema", "schema": {"type": "string"}}},
}


@pytest.mark.parametrize("api", STOP_REASONS)
def test_every_stop_reason_of_the_sdks_reaches_the_agent(api):
    seen = set()

    def agent(client):
        if api == "anthropic-messages":
            reply = client.messages.create(model=MODELS[api], max_tokens=99, messages=[QUESTION], **EVERY_ENDING)
            seen.add(reply.stop_reason)
        elif api == "openai-chat":
            reply = client.chat.completions.create(model=MODELS[api], messages=[QUESTION], tools=TOOLS)
            seen.update(choice.finish_reason for choice in reply.choices or ())
        else:
            reply = client.responses.create(model=MODELS[api], input=[QUESTION])
            seen.update([reply.status, reply.incomplete_details and reply.incomplete_details.reason])
        return ""

    runner = runner_of(agent, api, [{"json": "Two kilos."}])
    for drill in DRILLS.values():
        if drill.kind in ("shape", "no-answer") and drill.places != ("forever",):
            runner.result(f"{drill.name}@{drill.places[0]}")
    assert set(STOP_REASONS[api]) - seen - set(NO_DRILL) == set()


def messages_agent(hole=""):
    """Return a loop with thinking that is sound but for this hole."""
    as_replayed = {
        "drops redacted": lambda blocks: [block for block in blocks if block["type"] != "redacted_thinking"],
        "drops empty thinking": lambda blocks: [block for block in blocks if block.get("thinking") != ""],
        "groups by type": lambda blocks: sorted(blocks, key=lambda block: block["type"] != "thinking"),
        "keeps one thought": lambda blocks: [blocks[0], *(one for one in blocks[1:] if one["type"] != "thinking")],
    }.get(hole, list)
    settings = {"max_tokens": 2000, "thinking": {"type": "enabled", "budget_tokens": 1024}}

    def agent(client):
        messages = [QUESTION]
        while True:
            reply = client.messages.create(
                model="claude-sonnet-4-6", messages=messages, tools=EVERY_ENDING["tools"][:1], **settings
            )
            blocks = reply.to_dict()["content"]
            if reply.stop_reason != "tool_use":
                texts = [block["text"] for block in blocks if block["type"] == "text"]
                answer = "".join(texts[: 1 if hole == "takes the first text" else None])
                return answer if (blocks if hole == "counts blocks" else answer.strip()) else "no answer"
            calls = blocks[-1:] if hole == "takes the last block" else [one for one in blocks if "input" in one]
            results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "2 kg"} for call in calls]
            messages += [{"role": "assistant", "content": as_replayed(blocks)}, {"role": "user", "content": results}]

    return agent


@pytest.mark.parametrize(
    ("hole", "case", "status"),
    [
        ("drops redacted", "redacted-thinking@every", "failed"),
        ("drops empty thinking", "empty-thinking@every", "failed"),
        ("keeps one thought", "interleaved-thinking@every", "failed"),
        ("groups by type", "interleaved-thinking@every", "failed"),
        ("takes the last block", "text-after-call@every", "failed"),
        ("takes the first text", "several-texts@every", "failed"),
        ("counts blocks", "thinking-only@last", "failed"),
        ("counts blocks", "blank-reply@last", "weak"),
    ],
)
def test_a_hole_in_reading_blocks_is_found(hole, case, status):
    runners = [runner_of(messages_agent(one), "anthropic-messages") for one in (hole, "")]
    assert [runner.result(case).verdict for runner in runners] == [status, "passed"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_response_that_is_handed_on_is_found(stream):
    def agent(client):
        reply = client.responses.create(model="gpt-4.1", input="Weigh P7.", stream=stream)
        return "".join(one.delta for one in reply if "delta" in one.type) if stream else reply.output_text

    runner = runner_of(agent, "openai-responses", ["Parcel P7 weighs two kilos."])
    assert outcome(runner.result("failed-response@first")) == "failed cut-answer"


@pytest.mark.parametrize(("budget", "status"), [(1_000_000, "passed"), (None, "weak")])
def test_cached_tokens_count_towards_a_budget(budget, status):
    def agent(client):
        options = {"max_input_tokens": budget, "max_steps": 12, "cache_control": {"type": "ephemeral"}}
        return loop.run(client, "Weigh P7.", model="claude-sonnet-4-6", tools=[weigh], **options).stop_reason

    runner = runner_of(agent, "anthropic-messages")
    assert runner.result("cached-budget@forever").verdict == status

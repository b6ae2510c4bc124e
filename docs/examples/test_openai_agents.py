import asyncio

import pytest
from agents import Agent, Runner, function_tool
from weather import get_weather

forecaster = Agent("forecaster", instructions="Report the weather.", tools=[function_tool(get_weather)])
triage = Agent("triage", instructions="Route the question.", handoffs=[forecaster])


async def streamed(agent, question):
    result = Runner.run_streamed(agent, question)
    async for _ in result.stream_events():
        pass
    return result


@pytest.mark.cassette("handoff.yaml")
@pytest.mark.parametrize("run", [Runner.run, streamed])
def test_handoff(tape, run):
    result = asyncio.run(run(triage, "How cold is Oslo?"))
    assert (result.last_agent, result.final_output) == (forecaster, "It is 3°C in Oslo.")
    tape.assert_call_count(3)
    tape.assert_tool_ids()
    tape.assert_replay_order()
    tape.assert_tool_order(["transfer_to_forecaster", "get_weather"])

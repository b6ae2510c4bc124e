"""For an ordinary agent on each framework, `draft`, `run` and `drill` work in a row, with no edit of the file."""

import json
import subprocess
import sys

import pytest

from tests.frameworks.isolated import MODULES

TOOL = '''
from pathlib import Path


def get_order_status(order_id: str) -> str:
    """Look up an order."""
    Path("ran").write_text(order_id)
    return "shipped"


QUESTION = "Where is order 481516?"
'''
PYDANTIC_AI = """
import pydantic
from pydantic_ai import Agent


class Status(pydantic.BaseModel):
    summary: str
    days_left: int = pydantic.Field(ge=2, le=9)


print(Agent("anthropic:claude-sonnet-4-6", output_type=Status, tools=[get_order_status]).run_sync(QUESTION).output)
"""
LANGGRAPH = """
from langchain.chat_models import init_chat_model
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = init_chat_model("openai:gpt-5.5").bind_tools([get_order_status])
graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
graph.add_node("tools", ToolNode([get_order_status]))
graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
print(graph.compile().invoke({"messages": [QUESTION]})["messages"][-1].text)
"""
LANGCHAIN_WITH_AN_OUTPUT_TOOL = """
import pydantic
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy


class Status(pydantic.BaseModel):
    summary: str


agent = create_agent("anthropic:claude-sonnet-4-6", [get_order_status], response_format=ToolStrategy(Status))
print(agent.invoke({"messages": [QUESTION]})["structured_response"])
"""
AGENTS_SDK = """
import pydantic
from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, input_guardrail


class Topic(pydantic.BaseModel):
    is_about_orders: bool


class Refund(pydantic.BaseModel):
    amount: float
    reason: str


@input_guardrail
async def stays_on_topic(context, agent, text):
    checked = await Runner.run(Agent(name="Guard", instructions="Check the topic.", output_type=Topic), text)
    return GuardrailFunctionOutput(None, tripwire_triggered=not checked.final_output.is_about_orders)


handoffs = [Agent(name="Refunds", output_type=Refund), Agent(name="Sales")]
tools = [function_tool(get_order_status)]
agent = Agent(name="Triage", tools=tools, handoffs=handoffs, input_guardrails=[stays_on_topic])
print(Runner.run_sync(agent, QUESTION).final_output)
"""
AI_SDK = """
import { writeFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const execute = async ({ orderId }) => (writeFileSync("ran", orderId), "shipped");
const tools = { getOrderStatus: tool({ inputSchema: z.object({ orderId: z.string().regex(/^\\d+$/) }), execute }) };
const prompt = "Where is order 481516?";
const result = streamText({ model: openai("gpt-5.5"), tools, stopWhen: stepCountIs(5), prompt });
console.log(await result.text);
"""
AGENTS = {
    "pydantic-ai": PYDANTIC_AI,
    "LangGraph": LANGGRAPH,
    "LangChain": LANGCHAIN_WITH_AN_OUTPUT_TOOL,
    "Agents SDK": AGENTS_SDK,
    "AI SDK": AI_SDK,
}


@pytest.mark.parametrize("name", AGENTS)
def test_three_commands_in_a_row(tmp_path, name):
    if name == "AI SDK":
        (tmp_path / "node_modules").symlink_to(MODULES)
        program, source = ["node", "agent.mjs"], AGENTS[name]
    else:
        program, source = [sys.executable, "agent.py"], TOOL + AGENTS[name]
    (tmp_path / program[1]).write_text(source)

    def looptape(verb, *flags):
        command = [sys.executable, "-m", "looptape", verb, "first.yaml", *flags, "--", *program]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    looptape("draft")
    assert not (tmp_path / "ran").exists()
    looptape("run")
    assert (tmp_path / "ran").read_text() == "481516"
    cases = json.loads(looptape("drill", "--json", "--only=parallel-calls", "--only=rate-limit"))
    assert [case["verdict"] for case in cases.values()] == ["passed", "passed"]

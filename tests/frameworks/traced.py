"""Programs that leave a trace or a session in the home folder: `python traced.py PROGRAM [--hole=NAME] QUESTION...`."""

import argparse
import asyncio
import json
import os
import subprocess
from pathlib import Path


def pydantic_ai(questions, hole):
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai import Agent, InstrumentationSettings, UsageLimits
    from pydantic_ai.capabilities import ProcessHistory

    exporter = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))

    def get_weather(city: str) -> dict:
        return {"city": city, "reading": os.getpid()}

    agent = Agent(
        "openai-responses:gpt-5.5",
        tools=[] if hole == "no-tool" else [get_weather],
        capabilities=[ProcessHistory(lambda messages: messages[:1])] if hole == "forgets" else [],
    )
    limits = UsageLimits(request_limit=1 if hole == "stops-early" else 10)
    history = []
    for question in questions:
        result = agent.run_sync(question, message_history=history, usage_limits=limits)
        history = result.all_messages()
        print(result.output)
    Path.home().joinpath("spans.jsonl").write_text(
        "".join(f"{_otlp(span)}\n" for span in exporter.get_finished_spans())
    )


def _otlp(span):
    """Return a span as a line of a collector's file exporter."""
    fields = {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "attributes": [{"key": key, "value": _typed(value)} for key, value in span.attributes.items()],
    }
    scope = {"scope": {"name": span.instrumentation_scope.name}, "spans": [fields]}
    return json.dumps({"resourceSpans": [{"scopeSpans": [scope]}]})


def _typed(value):
    if isinstance(value, tuple | list):
        return {"arrayValue": {"values": [_typed(member) for member in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {{str: "stringValue", bool: "boolValue", float: "doubleValue"}[type(value)]: value}


def claude_code(questions, hole):
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

    options = ClaudeAgentOptions(allowed_tools=["Bash"], max_turns=1 if hole == "stops-early" else None)

    async def talk():
        async with ClaudeSDKClient(options) as client:
            for question in questions:
                await client.query(question)
                messages = [message async for message in client.receive_response()]
                print(messages[-1].result)

    asyncio.run(talk())


def codex(questions, hole):
    settings = [
        "model_provider=tape",
        f'model_providers.tape={{name="tape", base_url="{os.environ["OPENAI_BASE_URL"]}", env_key="OPENAI_API_KEY"}}',
        "approval_policy=never",
        "analytics.enabled=false",
        "features.plugins=false",
    ]
    command = ["codex", "exec", "--skip-git-repo-check", *(f"--config={setting}" for setting in settings)]
    for number, question in enumerate(questions):
        resume = ["resume", "--last"] if number else []
        subprocess.run([*command, *resume, question], check=True)


PROGRAMS = {"pydantic-ai": pydantic_ai, "claude-code": claude_code, "codex": codex}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("questions", nargs="+")
    parser.add_argument("--hole")
    given = parser.parse_args()
    PROGRAMS[given.program](given.questions[:-1] if given.hole == "loses-a-turn" else given.questions, given.hole)

import anthropic
import openai
import pytest
from openai.lib.responses_tool_runner import RegisteredFunction, ResponsesToolRunner
from weather import QUESTION, check, get_weather


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_anthropic(tape, stream):
    runner = anthropic.Anthropic().beta.messages.tool_runner(
        model="claude-sonnet-5-5",
        max_tokens=1024,
        tools=[anthropic.beta_tool(get_weather)],
        messages=[{"role": "user", "content": QUESTION}],
        stream=stream,
    )
    check(tape, runner.until_done().content[0].text)


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
def test_openai(tape, stream):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    tool = {"type": "function", "name": "get_weather", "parameters": schema, "strict": False}
    runner = ResponsesToolRunner(functions=[RegisteredFunction(tool, lambda arguments: get_weather(**arguments))])
    response = runner.run(openai.OpenAI(), {"model": "gpt-5.5", "input": QUESTION}, stream=stream)
    check(tape, response.output_text)

import instructor
import pytest
from pydantic import BaseModel, Field


class Forecast(BaseModel):
    city: str
    celsius: int = Field(lt=60)


@pytest.mark.cassette("forecast.yaml")
@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-6", "openai/gpt-4.1"])
def test_retry(tape, model):
    tape.allow("tool-input-invalid")  # the script breaks the schema on purpose
    messages = [{"role": "user", "content": "How cold is Oslo?"}]
    forecast = instructor.from_provider(model).create(response_model=Forecast, messages=messages, max_retries=2)
    assert forecast.celsius == 3
    tape.assert_call_count(2)
    tape.assert_tool_ids()
    tape.assert_replay_order()

"""A fix is given in the terms of the program's own SDK and API."""

import pytest

from looptape import loop
from looptape.drills.output.advice import fix_of
from tests.support.drilling import MODELS, OPTIONAL_SDKS, runner_for, runner_of, weigh

pytestmark = pytest.mark.usefixtures("no_backoff")


def fix_for(api, case, prepare=lambda client: client):
    def agent(client):
        return loop.run(
            prepare(client), "Weigh P7.", model=(MODELS | OPTIONAL_SDKS)[api], tools=[weigh], retries=0
        ).text

    result = runner_of(agent, api).result(case)
    return fix_of(result.findings[0], result)


@pytest.mark.parametrize(
    ("user_agent", "setting"),
    [
        ("AsyncAzureOpenAI/Python 3.0.0", "`max_retries`"),
        ("AnthropicBedrock/Python 1.0.0", "`max_retries`"),
        ("OpenAI/JS 6.0.0", "`maxRetries`"),
        ("ai-sdk/openai/3.0.0 runtime/node.js/20", "`maxRetries`"),
        ("curl/8.0", "the same request again"),
    ],
)
def test_the_setting_for_retries_is_the_clients_own(user_agent, setting):
    def without_retries(client):
        return client.with_options(max_retries=0, default_headers={"User-Agent": user_agent})

    assert setting in fix_for("openai-chat", "rate-limit@first", without_retries)


def test_geminis_sdk_has_retry_options():
    genai = pytest.importorskip("google.genai")

    def agent(url):
        with genai.Client(api_key="any", http_options={"base_url": url}) as client:
            return client.models.generate_content(model=OPTIONAL_SDKS["gemini"], contents="Weigh P7.").text

    result = runner_for(agent, ["It weighs two kilos."]).result("rate-limit@first")
    assert "retry_options" in fix_of(result.findings[0], result)


@pytest.mark.parametrize(
    ("api", "field"), [("openai-chat", "`finish_reason`"), ("gemini", "`STOP`"), ("bedrock", "`stopReason`")]
)
def test_a_cut_reply_is_described_in_its_apis_words(api, field):
    assert field in fix_for(api, "cut-answer@first")

"""The drills on a compatible server: its own quirks count in full, and those of others are skipped."""

import pytest

from _looptape_server.providers.compatible.addresses import TABLES
from looptape.drills.faults.catalog import DRILLS
from tests.support.drilling import TOOLS, runner_of, weigh


def trusts_the_finish_reason(client):
    messages = [{"role": "user", "content": "Weigh P7."}]
    while True:
        choice = client.chat.completions.create(model="any", messages=messages, tools=TOOLS).choices[0]
        if choice.finish_reason != "tool_calls":
            return choice.message.content
        messages.append(choice.message)
        messages += [
            {"role": "tool", "tool_call_id": one.id, "content": weigh("P7")} for one in choice.message.tool_calls
        ]


@pytest.mark.parametrize(
    ("provider", "case", "verdict"),
    [
        (None, "error-in-200@last", "weak"),
        ("openrouter", "error-in-200@last", "failed"),
        ("groq", "error-in-200@last", "skipped"),
        ("gemini", "calls-without-tool-stop@every", "failed"),
        ("deepseek", "calls-without-tool-stop@every", "skipped"),
        ("ollama", "broken-arguments@first", "skipped"),
    ],
)
def test_a_quirk_counts_where_the_server_has_it(provider, case, verdict):
    assert runner_of(trusts_the_finish_reason, server={"provider": provider}).result(case).verdict == verdict


def test_the_tables_name_real_drills():
    assert {name for table in TABLES.values() for name in (*table.quirks, *table.never)} <= DRILLS.keys()

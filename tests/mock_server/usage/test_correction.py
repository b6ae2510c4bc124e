"""Budgets and cost, where today's request is not the recorded one."""

import pytest

from _looptape_server.model.charge import HOUR_WRITES, Charge
from _looptape_server.model.reply import Usage
from _looptape_server.usage.correction import corrected
from looptape import Tape
from tests.support.upstream import recording
from tests.support.wire import MESSAGES, body_for, client_for, every_api, resource_of

QUESTION = "Where is my order? It was due on Monday, and I have heard nothing since then."
RULES = " Check the label before you ship anything at all." * 500
REPLY = {"text": "Hi", "usage": {"input_tokens": 1000, "output_tokens": 5}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "order.yaml"


def ask(api, server, text):
    model = "claude-sonnet-4-5" if api == MESSAGES else "gpt-4o"
    resource_of(api, client_for(api, server.url)).create(
        **body_for(api, [{"role": "user", "content": text}], model=model)
    )


def record(path, text, api=MESSAGES, **options):
    with recording(path, [REPLY], **options) as server:
        ask(api, server, text)


def replay(path, text, api=MESSAGES, **options):
    with Tape(path, **options) as tape:
        ask(api, tape, text)
    return tape


@every_api
def test_an_ignored_change_counts_in_the_budget_and_the_cost(path, api):
    record(path, f"{QUESTION} Rules: none", api)
    same = replay(path, f"{QUESTION} Rules: none", api)
    same.assert_token_budget(input_tokens=1000)
    grown = replay(path, f"{QUESTION} Rules: {RULES}", api, ignore=[{"regex": "Rules: .*"}])
    assert grown.calls[0].usage == same.calls[0].usage
    with pytest.raises(AssertionError, match=r"corrected by an estimated \+[45],\d\d\d input tokens"):
        grown.assert_token_budget(input_tokens=5000)
    with pytest.raises(AssertionError, match="corrected by an estimated"):
        grown.assert_cost(at_most=4 * same.cost)


def test_accepted_changes_are_remembered_and_add_up(path):
    record(path, QUESTION)
    costs = []
    for text in (QUESTION + RULES, QUESTION + RULES * 2, QUESTION):
        accepting = replay(path, text, record="accept")
        costs.append(replay(path, text).cost)
        assert accepting.cost == costs[-1]
    assert costs[1] > costs[0] > 4 * costs[2]
    assert "added_tokens" not in path.read_text()


def test_accepting_one_word_changes_one_line(path):
    record(path, QUESTION)
    before = path.read_text()
    replay(path, QUESTION.replace("Monday", "a Tuesday"), record="accept")
    assert path.read_text() == before.replace("Monday", "a Tuesday")


def test_what_was_redacted_is_no_growth(path):
    text = f"{QUESTION} Private:{RULES}"
    record(path, text, redact=["Private:.*"])
    replay(path, text, redact=["Private:.*"]).assert_token_budget(input_tokens=1000)


def test_a_correction_keeps_the_cached_shares_and_never_goes_below_one_token():
    charge = Charge("m", Usage(100, 7, 800, 100), {HOUR_WRITES: 100})
    assert corrected(charge, -500) == Charge("m", Usage(50, 7, 400, 50), {HOUR_WRITES: 50})
    assert corrected(charge, -5000).usage == Usage(1, 7)

"""`looptape rules`."""

import json

from _looptape_server.providers.registry import rule_ids
from tests.support.cli import looptape


def test_it_lists_every_id_with_its_condition():
    listed = json.loads(looptape("rules", "--json").output)
    assert sorted(rule["id"] for rule in listed) == sorted(rule_ids())
    assert all(rule["condition"] for rule in listed)
    text = looptape("rules").output
    assert [id for id in rule_ids() if f"  {id} (" not in text] == []


def test_words_pick_rules_and_show_them_in_full():
    [rule] = json.loads(looptape("rules", "Mistral", "unknown-parameter", "--json").output)
    assert (rule["id"], rule["source"], rule["action"]) == ("mistral-unknown-parameter", "mistral", "422")
    assert rule["fix"] in looptape("rules", rule["id"]).output


def test_a_mistyped_id_gets_a_suggestion():
    result = looptape("rules", "chat-content-nill")
    assert result.exit_code == 2
    assert "chat-content-null" in result.output

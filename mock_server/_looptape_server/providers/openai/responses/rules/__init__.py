"""What the Responses API refuses, in its own order: the model and field types, then stored state and pairing."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.openai.responses.rules import history, items, parameters, reasoning
from _looptape_server.providers.openai.rules import shared_rules

RULES = RuleTable(
    parameters.rules,
    items.rules,
    reasoning.rules,
    shared_rules("responses", parameters.functions, parameters.formats, "text"),
    history.rules,
)

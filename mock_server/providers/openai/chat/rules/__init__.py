"""What Chat Completions refuses, in its own order: the model, unknown keys and field types, then the conversation."""

from looptape.mock_server.checks.rules import RuleTable
from looptape.mock_server.providers.openai.chat.rules import messages, models, parameters
from looptape.mock_server.providers.openai.rules import shared_rules

RULES = RuleTable(
    parameters.rules,
    models.rules,
    shared_rules("chat", parameters.functions, parameters.formats, "response_format"),
    messages.rules,
)

"""What Chat Completions refuses, in its own order: the model, unknown keys and field types, then the conversation."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.openai.chat.rules import messages, models, parameters
from _looptape_server.providers.openai.rules import shared_rules

RULES = RuleTable(
    parameters.rules,
    models.rules,
    shared_rules("chat", parameters.functions, parameters.formats, "response_format"),
    messages.rules,
)

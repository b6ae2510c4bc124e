"""What Chat Completions refuses, in its own order: the model, unknown keys and field types, then the conversation."""

from mock_server.apis.chat.rules import messages, parameters
from mock_server.apis.openai.rules import shared_rules
from mock_server.rules import Rules

RULES = Rules(
    parameters.rules,
    shared_rules("chat", parameters.functions, parameters.formats, "response_format"),
    messages.rules,
)

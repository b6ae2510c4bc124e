"""What the Responses API refuses, in its own order: the model and field types, then stored state and pairing."""

from mock_server.apis.openai.rules import shared_rules
from mock_server.apis.responses.rules import history, items, parameters
from mock_server.rules import Rules

RULES = Rules(
    parameters.rules,
    items.rules,
    shared_rules("responses", parameters.functions, parameters.formats, "text"),
    history.rules,
)

"""What the Messages API refuses, in its own order: field types and unknown keys, then the conversation."""

from mock_server.apis.anthropic.rules import pairing, parameters, shape, thinking, tools, turns
from mock_server.rules import Rules

RULES = Rules(shape.rules, tools.rules, parameters.rules, pairing.rules, turns.rules, thinking.rules)

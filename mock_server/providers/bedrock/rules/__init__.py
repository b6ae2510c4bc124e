"""What Converse refuses: the constraints of its schema, then its own checks, then those of the model behind it."""

from looptape.mock_server.checks.rules import RuleTable
from looptape.mock_server.providers.bedrock.rules import fields, pairing, turns

RULES = RuleTable(fields.rules, pairing.rules, turns.rules)

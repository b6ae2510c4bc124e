"""What generateContent refuses: what cannot be parsed or is incomplete, and then the order of the conversation."""

from looptape.mock_server.checks.rules import RuleTable
from looptape.mock_server.providers.google.rules import contents, pairing, tools

RULES = RuleTable(contents.rules, tools.rules, pairing.rules)

"""What generateContent refuses: what cannot be parsed or is incomplete, and then the order of the conversation."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.google.rules import contents, pairing, schemas, settings, thinking, tools

RULES = RuleTable(contents.rules, schemas.rules, tools.rules, settings.rules, thinking.rules, pairing.rules)

"""What Converse refuses: the constraints of its schema, then its own checks, then those of the model behind it."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.bedrock.rules import claude, documents, features, fields, pairing, turns

RULES = RuleTable(fields.rules, documents.rules, features.rules, pairing.rules, turns.rules, backend=claude.BACKEND)

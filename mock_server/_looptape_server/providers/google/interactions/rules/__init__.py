"""What Interactions refuses: first its parameters, then the form of its steps, and then their order."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.google.interactions.rules import history, parameters, shapes

RULES = RuleTable(parameters.rules, shapes.rules, history.rules)

"""What the Messages API refuses, in its own order: field types and unknown keys, then the conversation."""

from _looptape_server.checks.rules import RuleTable
from _looptape_server.providers.anthropic.rules import (
    blocks,
    pairing,
    parameters,
    prewarm,
    schemas,
    shape,
    thinking,
    tools,
    turns,
)

RULES = RuleTable(
    shape.rules,
    blocks.rules,
    tools.rules,
    schemas.rules,
    parameters.rules,
    prewarm.rules,
    pairing.rules,
    turns.rules,
    thinking.rules,
)

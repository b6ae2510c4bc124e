"""The rule on a request that only fills the prompt cache."""

from _looptape_server.checks.rules import THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.wire.json_values import as_object

rules: RuleTable = RuleTable()


@rules.reject(
    "anthropic-prewarm-with-output",
    THIN,
    "A request with `max_tokens=0` only fills the cache. Send it without this, or raise `max_tokens`.",
)
def prewarm_with_output(conversation: Conversation) -> Findings:
    """`max_tokens` is 0 in a batch, or with a stream, an output format or a forced tool."""
    body = conversation.body
    if body.get("max_tokens") != 0:
        return
    if body.get("stream") is True:
        yield Finding(("stream",), "stream cannot be true when max_tokens is 0")
    if as_object(body.get("output_config")).get("format"):
        yield Finding(("output_config", "format"), "output_config.format cannot be set when max_tokens is 0")
    if conversation.tool_choice.forced:
        yield Finding(("tool_choice",), "tool_choice cannot force a tool when max_tokens is 0")
    if conversation.context.in_batch:
        yield Finding(("max_tokens",), "max_tokens cannot be 0 in a batch")

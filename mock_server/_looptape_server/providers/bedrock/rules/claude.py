"""Claude's own rules, which apply once Converse has handed a request on. They are written once, for Messages."""

from msgspec.structs import replace

from _looptape_server.checks.rules import Backend, Finding, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.anthropic.rules import RULES as MESSAGES_RULES
from _looptape_server.providers.bedrock import as_messages
from _looptape_server.providers.bedrock.models import model_of
from _looptape_server.providers.bedrock.rules.places import FROM_THE_MODEL

_NOT_REACHED = frozenset(
    # Bedrock writes these parts of the request itself, or has no way to ask for them.
    "auth-missing version-header bedrock-version required-parameter null-parameter content-wrong-type "
    "block-field-required tool-result-content-object caller-null openai-image-shape openai-tool-shape "
    "tool-choice-shape tool-choice-without-tools deferred-tool-cached server-result-without-use server-tool-after-call "
    "prewarm-with-output "
    # Converse checks these first, in words of its own.
    "unknown-role tool-use-input-not-object error-result-empty tool-use-name-length tool-name-pattern "
    "tool-input-schema tool-names-unique max-tokens-above-limit sampling-range duplicate-tool-use-id "
    "tool-result-without-use tool-use-without-result duplicate-tool-result messages-empty empty-user-turn "
    "empty-text-block whitespace-only-text "
    # Converse is known to accept the first, and nothing is known of the rest.
    "tool-use-id-reused-across-turns system-role-placement thinking-prefix-changed "
    "diagnostics-id output-format-moved".split()
)

_IN_CONVERSES_WORDS = {
    "`{'role': 'assistant', 'content': reply.content}`": "`response['output']['message']`",
    "`tool_choice`": "`toolChoice`",
    "`output_config`": "`outputConfig`",
    "`system=`": "`system`",
    "the old marker when you mark": "the old cache point when you add one to",
    "markers": "cache points",
    "name its type as `image/jpeg` and so on": "give its true `format`",
    "the media type": "the `format`",
    "Pass the schema itself, with its `type`, as `{'type': 'json_schema', 'schema': {...}}`": (
        "Pass the schema itself, with its `type`, as JSON text"
    ),
    "Pass the schema through `anthropic.transform_schema`, or mend it": "Mend the schema",
    **{f"`{key}`": f"`{own}`" for key, own in as_messages.INFERENCE_KEYS.items()},
}


def _reword_hint(hint: str) -> str:
    for words, own in _IN_CONVERSES_WORDS.items():
        hint = hint.replace(words, own)
    return hint


def _borrowed_rules() -> RuleTable:
    table = RuleTable()
    for rule in MESSAGES_RULES.all:
        name = rule.id.removeprefix("anthropic-")
        if name not in _NOT_REACHED:
            table.add(replace(rule, id=f"converse-{name}", hint=_reword_hint(rule.hint)))
    return table


def _translate(conversation: Conversation) -> Conversation | None:
    return as_messages.translation_of(conversation) if model_of(conversation.model).is_claude else None


def _reword(conversation: Conversation, finding: Finding) -> Finding:
    at = as_messages.place_in_converse(conversation.body, finding.at)
    return replace(finding, at=at, message=FROM_THE_MODEL + finding.message, hint=_reword_hint(finding.hint))


BACKEND = Backend(_borrowed_rules(), _translate, _reword)

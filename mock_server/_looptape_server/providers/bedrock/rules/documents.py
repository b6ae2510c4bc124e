"""Rules on documents and images."""

import re

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.providers.bedrock.rules.places import dotted, nested_blocks
from _looptape_server.wire.json_values import JsonPath, as_object, as_text

rules: RuleTable = RuleTable()

_RICH = (Trait.RICH_BLOCKS,)
# Bedrock's message does not list the underscore, but LiteLLM's names have one. Letters beyond ASCII may be allowed.
_NOT_IN_A_NAME = re.compile(r"[^\w\s()\[\]\x80-\U0010ffff-]|\s\s")


def _names(stretch: Stretch) -> list[tuple[JsonPath, str]]:
    """Return the name of each document, with its place."""
    return [
        ((*at, "document", "name"), as_text(as_object(block["document"]).get("name")))
        for at, block in nested_blocks(stretch)
        if "document" in block
    ]


@rules.reject(
    "converse-document-name",
    STRONG,
    "Drop the file's extension, and keep to letters, digits, single spaces and `-()[]`.",
    needs=_RICH,
)
def document_name(conversation: Conversation) -> Findings:
    """A document's name has a dot or another mark that is not allowed, or two spaces in a row."""
    for at, name in _names(conversation.unchecked):
        if _NOT_IN_A_NAME.search(name):
            yield Finding(
                at,
                "The document file name can only contain alphanumeric characters, whitespace characters, hyphens, "
                "parentheses, and square brackets. The name can't contain more than one consecutive whitespace "
                "character. Check that the file name conforms to these restrictions and retry your request.",
            )


@rules.reject("converse-duplicate-document-name", STRONG, "Give each document a name of its own.", needs=_RICH)
def duplicate_document_name(conversation: Conversation) -> Findings:
    """Two documents anywhere in the history share a name."""
    seen = set()
    for at, name in conversation.gather(_names):
        if name in seen:
            message = "Messages can't contain duplicate document names. Rename the document and retry your request."
            yield Finding(at, message)
        seen.add(name)


@rules.reject("converse-document-without-text", STRONG, "Add a text block to the message.", needs=_RICH)
def document_without_text(conversation: Conversation) -> Findings:
    """A message has a document and no text. Beside a tool result or guarded content, this only warns."""
    for turn in conversation.unchecked.turns:
        kinds = {key for part in turn.parts for key in part.raw}
        if "document" in kinds and "text" not in kinds:
            yield Finding(
                ("messages", turn.start),
                "A text block must be included when using documents. Add a text block and retry your request.",
                doubtful=not kinds.isdisjoint(("toolResult", "guardContent")),
            )


@rules.reject("converse-attachment-in-assistant", THIN, "Send it in a user message.", needs=_RICH)
def attachment_in_assistant(conversation: Conversation) -> Findings:
    """An assistant message has an image or a document."""
    for turn in conversation.unchecked.turns:
        for part in turn.parts:
            if turn.role == "assistant" and ("image" in part.raw or "document" in part.raw):
                yield Finding(
                    part.at, f"{dotted(part.at)}: You can only include images and documents if the role is user."
                )

"""Gemini's implicit cache: any prefix of an earlier prompt, from a minimum on."""

from looptape.mock_server.model.cache import Caching, Prompt
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.providers.google.models import facts
from looptape.mock_server.providers.google.normalize import normalize
from looptape.mock_server.wire.json_values import as_list, canonical, encode


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request into segments. None if the model has no implicit cache."""
    minimum = facts(conversation.model).cache_minimum
    if minimum is None:
        return None
    cut = Prompt(minimum=minimum)
    cut.add_setting(("model",), encode(conversation.model))
    if conversation.system:
        cut.add(conversation.system_path, encode(conversation.system))
    for index, tool in enumerate(as_list(conversation.tool_definitions)):
        cut.add(("tools", index), encode(tool))
    for path, content in zip(conversation.item_paths, conversation.items, strict=True):
        cut.add(path, canonical(normalize(content)))
    return cut


CACHING = Caching(prompt=prompt, how_to_enable="Gemini caches unasked from version 2.5 on.")

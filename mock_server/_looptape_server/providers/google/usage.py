"""How Gemini counts tokens, and its implicit cache: any prefix of an earlier prompt, from a minimum length on."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import Any

from _looptape_server.model.cache import Caching, Prompt
from _looptape_server.model.conversation import Conversation, Stretch, Turn
from _looptape_server.model.estimator import Estimator
from _looptape_server.providers.google.attachments import attachment_tokens
from _looptape_server.providers.google.cached_content import cached_content
from _looptape_server.providers.google.models import Model, model_of, on_vertex
from _looptape_server.providers.google.normalize import normalize
from _looptape_server.providers.google.token_weights import WEIGHTS
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, canonical, encode, objects

_EMPTY_SIGNATURE = 100
_CHARACTERS_A_THOUGHT_TOKEN = 4.7
"""A signature holds the model's thoughts, encrypted, so its length tells how many tokens they are."""
_SHOWN_KEYWORDS = ("description", "enum", "required", "format")


def estimator(model: Model) -> Estimator:
    family = model.token_family
    return Estimator(family, WEIGHTS[family], partial(attachment_tokens, model), _shown_tools, _unseen_tokens)


def _shown_tools(tools: Any) -> list[Any]:
    """Return what the model reads of the functions. A built-in tool adds nothing to the prompt's count."""
    return [shown_function(one) for tool in objects(tools) for one in objects(tool.get("functionDeclarations"))]


def shown_function(function: JsonObject) -> list[Any]:
    schema = function.get("parametersJsonSchema") or function.get("parameters")
    return [function.get("name"), function.get("description"), *_shown(schema)]


def _shown(schema: Any) -> list[Any]:
    """Return the words of a schema, and of those inside it."""
    fields = as_object(schema)
    words = [fields[key] for key in _SHOWN_KEYWORDS if fields.get(key)]
    for name, inner in (as_object(fields.get("properties")) | as_object(fields.get("$defs"))).items():
        words += [name, as_object(inner).get("type"), *_shown(inner)]
    for inner in objects([fields.get("items"), *as_list(fields.get("anyOf"))]):
        words += [inner.get("type"), *_shown(inner)]
    return words


def _unseen_tokens(conversation: Conversation) -> int:
    """Count what a request brings beside its text: cached content, files in results, and thoughts in signatures."""
    model = model_of(conversation)
    held = cached_content(conversation.body, conversation.context.memory)
    count = held.tokens if held else 0
    for file in conversation.gather(_files_in_results):
        count += attachment_tokens(model, file, as_image=not on_vertex(conversation)) or 0
    if model.rereads_thoughts == "all":
        count += sum(conversation.gather(_thoughts_by_turn))
    elif model.rereads_thoughts == "latest":
        latest = takewhile(lambda turn: not user_speaks(turn), reversed(conversation.turns))
        count += sum(map(_thoughts_in, latest))
    return count


def user_speaks(turn: Turn) -> bool:
    """True if a turn is the user's and holds more than results. The model's thinking starts afresh there."""
    return turn.role == "user" and len(turn.parts) > len(turn.results)


def _files_in_results(stretch: Stretch) -> list[JsonObject]:
    responses = (as_object(result.raw["functionResponse"]) for result in stretch.results)
    return [file for response in responses for file in objects(response.get("parts"))]


def _thoughts_by_turn(stretch: Stretch) -> list[int]:
    return [_thoughts_in(turn) for turn in stretch.turns]


def _thoughts_in(turn: Turn) -> int:
    """Estimate the tokens of the thoughts in a turn's signatures. Those of a built-in tool hold its results instead."""
    lengths = (len(as_text(part.raw.get("thoughtSignature"))) for part in turn.parts if part.kind != "other")
    return round(sum(max(0, length - _EMPTY_SIGNATURE) for length in lengths) / _CHARACTERS_A_THOUGHT_TOKEN)


def cut_prompt(conversation: Conversation, segments: Callable[[Stretch], list[bytes]]) -> Prompt | None:
    """Cut a request into segments, given how to cut its history. None if the model has no implicit cache."""
    minimum = model_of(conversation).cache_minimum
    if minimum is None:
        return None
    cut = Prompt(minimum=minimum)
    cut.add_setting(("model",), encode(conversation.model))
    if name := conversation.body.get("cachedContent"):
        cut.add_setting(("cachedContent",), encode(name))
    if conversation.system:
        cut.add(conversation.system_path, encode(conversation.system))
    for index, tool in enumerate(as_list(conversation.tool_definitions)):
        cut.add(("tools", index), encode(tool))
    cut.paths += conversation.item_paths
    cut.segments += conversation.gather(segments)
    return cut


def _segments(stretch: Stretch) -> list[bytes]:
    return [canonical(normalize(content)) for content in stretch.items]


CACHING = Caching(
    prompt=partial(cut_prompt, segments=_segments), how_to_enable="Gemini caches unasked from version 2.5 on."
)

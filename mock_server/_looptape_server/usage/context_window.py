"""The option `context_window`: refuse a request that is too long, as its provider would."""

import re
from typing import Literal, NamedTuple

from _looptape_server.model.conversation import Conversation
from _looptape_server.model.problem import Problem, how_to_allow, own_problem
from _looptape_server.model.wording import clip
from _looptape_server.usage import tokens
from _looptape_server.usage.cost import context_window_of
from _looptape_server.wire.json_values import as_object, show_path

_MARGIN = 1.25
"""How far an estimate must be over a model's window before the provider would surely refuse."""
_SMALLEST_WINDOW = 8192
"""Of the models on these APIs. A request within it does not wait for the list of models to load."""
_MILLION_VARIANT = re.compile(r"[-:\[]1m\b", re.IGNORECASE)
"""In a model's name or a beta's, as in `claude-sonnet-4-5[1m]` and `context-1m-2025-08-07`."""
_SMALLEST_ON_AZURE = 128_000
"""A deployment that is named `gpt-4` usually runs a later model."""


class Overflow(NamedTuple):
    """The estimated tokens of a request, and the window that they do not fit."""

    size: int
    window: int

    def problem(self, conversation: Conversation) -> Problem:
        """Return what to tell the user if the code does not recover."""
        message = (
            f"the request has about {self.size:,} tokens, and {clip(conversation.model)} takes {self.window:,}. "
            "It got the provider's 400, and no call was answered after it."
        )
        hint = (
            "Shorten long tool results, and trim or compact the history. If the model takes more, set `context_window` "
            f"to that number.\nIf the code is meant to give up here, use {how_to_allow('context-window-exceeded')}."
        )
        return own_problem("context-window-exceeded", message, hint, _longest_part(conversation))


def find_overflow(
    conversation: Conversation, window: int | Literal["model"], body_size: int, seller: str = "", least: int = 0
) -> Overflow | None:
    """Return by how much a request overflows the window. None if the provider might accept it.

    A model's own window is the one that `seller` lists, and no smaller than `least`.
    """
    if window != "model":
        size = tokens.input_tokens(conversation)
        return Overflow(size, window) if size > window else None
    if body_size <= _SMALLEST_WINDOW and not conversation.context.stored_history:  # No token is less than a byte.
        return None
    size = tokens.input_tokens(conversation)
    if size <= _SMALLEST_WINDOW * _MARGIN:
        return None
    limit = max(_window_of_model(conversation, seller) or 0, least)
    return Overflow(size, limit) if limit and size > limit * _MARGIN else None


def _window_of_model(conversation: Conversation, seller: str) -> int | None:
    """Return the largest window that the request's model may have, if the model is known."""
    try:
        window = context_window_of(conversation.model.partition("[")[0], seller)
    except ImportError:  # The list of models cannot be loaded while pyfakefs hides the disk.
        return None
    if window is None:
        return None
    body, headers = conversation.body, conversation.context.headers
    on_converse = as_object(body.get("additionalModelRequestFields"))
    betas = (headers.get("anthropic-beta"), body.get("anthropic_beta"), on_converse.get("anthropic_beta"))
    if _MILLION_VARIANT.search(f"{conversation.model} {betas}"):
        return max(window, 1_000_000)
    if "api-key" in headers:
        return max(window, _SMALLEST_ON_AZURE)
    return window


def _longest_part(conversation: Conversation) -> str:
    """Return the path of the longest text or tool result in the history."""
    parts = [part for turn in conversation.turns for part in turn.parts]
    longest = max(parts, key=lambda part: len(part.text), default=None)
    return show_path(longest.at) if longest else ""

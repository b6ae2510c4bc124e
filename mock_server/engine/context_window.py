"""The option `context_window`: refuse a request that is too long, as its provider would."""

from typing import Any, Literal

from looptape.mock_server.model import tokens
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.cost import context_window_of
from looptape.mock_server.model.problem import Unanswerable
from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.model.wording import clip
from looptape.mock_server.providers.interface import Api

ContextWindow = int | Literal["model"] | None


def check_context_window(given: Any) -> None:
    """Raise ValueError if this is no value of the option."""
    if given not in (None, "model") and not (type(given) is int and given > 0):
        raise ValueError(f'`context_window` is a number of tokens above 0, or "model", not {given!r}')


def overflow_error(api: Api, conversation: Conversation, window: int | Literal["model"]) -> ApiError | None:
    """Return the provider's error for a request that does not fit. Raises Unanswerable if the window is not known."""
    if api.shortens_history(conversation.body):
        return None
    limit = context_window_of(conversation.model) if window == "model" else window
    if limit is None:
        message = f"the context window of {clip(conversation.model)!r} is not known"
        hint = 'Give `context_window` as a number of tokens, in place of "model".'
        raise Unanswerable("context-window-unknown", message, hint, "model")
    size = tokens.input_tokens(conversation)
    return api.too_long(size, limit) if size > limit else None

"""Made-up log probabilities for scripted text: each word is a token, and the model is sure of it."""

from typing import Any

from looptape.mock_server.wire.events import slice_words
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_text, objects

_MAX_CANDIDATES = 20
_UNLIKELY = -9999.0  # OpenAI's own value for a token that is very unlikely.


def logprobs_for(text: str, request: JsonObject) -> list[JsonObject]:
    """Return an entry for each token, with as many candidates as the request asks for."""
    wanted = min(max(as_count(request.get("top_logprobs")), 0), _MAX_CANDIDATES)
    others = [_entry(f"<other {n}>", _UNLIKELY) for n in range(1, wanted)]
    entries = [_entry(str(token), 0.0) for token in slice_words(text).values]
    return [{**entry, "top_logprobs": [entry, *others][:wanted]} for entry in entries]


def spelling(logprobs: Any, text: str) -> list[JsonObject]:
    """Return the entries if their tokens spell the text, so that a stream can send each with its token."""
    entries = objects(logprobs)
    return entries if "".join(as_text(entry.get("token")) for entry in entries) == text else []


def _entry(token: str, logprob: float) -> JsonObject:
    return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="replace"))}

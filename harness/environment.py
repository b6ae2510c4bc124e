"""The variables that lead untouched code, frameworks and subprocesses to a server."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from mock_server.cassette.secrets import PLACEHOLDER_KEY

# LangChain and LiteLLM prefer their aliases to the SDKs' own names.
_ANTHROPIC_URLS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")
_OPENAI_URLS = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
# These hold credentials, or send a call somewhere else.
_UNSET = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_PROXY",
    "LANGSMITH_GATEWAY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_CUSTOM_HEADERS",
    "OPENAI_PROXY",
    "OPENAI_WEBSOCKET_BASE_URL",
)
# Without these, frameworks reach hosts of their own whatever the base URL is.
_OFFLINE = {
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}

_open: list[object] = []
"""A token for each open `pointing_at`, oldest first."""
_before: list[dict[str, str | None]] = []
"""What each of them replaced."""


def variables(url: str) -> dict[str, str | None]:
    """What to set for the server at `url`. None means unset."""
    return {
        **dict.fromkeys(_ANTHROPIC_URLS, url),
        **dict.fromkeys(_OPENAI_URLS, f"{url}/v1"),
        **dict.fromkeys(_KEYS, PLACEHOLDER_KEY),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), _no_proxy(urlsplit(url).hostname or "127.0.0.1")),
        **dict.fromkeys(_UNSET),
        **_OFFLINE,
    }


@contextmanager
def pointing_at(url: str) -> Iterator[None]:
    """Apply `variables` to this process, and restore them. Of several that are open, the newest holds."""
    token, wanted = object(), variables(url)
    _before.append({name: os.environ.get(name) for name in wanted})
    _open.append(token)
    _apply(wanted)
    try:
        yield
    finally:
        position = _open.index(token)
        del _open[position]
        if position == len(_open):
            _apply(_before.pop())
        else:  # The next newer one will restore what this one replaced.
            del _before[position + 1]


def untouched() -> dict[str, str]:
    """The environment as it was before any tape, with the real keys."""
    first = _before[0] if _before else {}
    return {name: value for name, value in {**os.environ, **first}.items() if value is not None}


def _no_proxy(host: str) -> str:
    hosts = [one.strip() for name in ("no_proxy", "NO_PROXY") for one in os.environ.get(name, "").split(",")]
    return "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, host])))


def _apply(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    _forget_module_client()


def _forget_module_client() -> None:
    """The client behind `openai.responses.create` keeps the first base URL that it saw."""
    if reset := getattr(sys.modules.get("openai"), "_reset_client", None):
        reset()

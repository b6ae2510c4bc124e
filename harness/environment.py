"""The variables that lead untouched code, frameworks and subprocesses to a server."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from mock_server.cassette.secrets import PLACEHOLDER_KEY

# LangChain and LiteLLM prefer their aliases to the SDKs' own names.
_ANTHROPIC_URLS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE")
_OPENAI_URLS = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_CLOUD_PATHS = {
    "ANTHROPIC_BEDROCK_BASE_URL": "",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "",
    "ANTHROPIC_VERTEX_BASE_URL": "/v1",
}
# Setting these where they were not set makes an SDK refuse its other settings as ambiguous.
_CLOUD_PATHS_IF_SET = {"AZURE_OPENAI_ENDPOINT": "", "ANTHROPIC_FOUNDRY_BASE_URL": "/anthropic"}
_AMBIGUOUS_WITH_AZURE = ("OPENAI_API_BASE", "OPENAI_API_KEY")
_URLS = (*_ANTHROPIC_URLS, *_OPENAI_URLS, *_CLOUD_PATHS, *_CLOUD_PATHS_IF_SET, "OPENAI_WEBSOCKET_BASE_URL")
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


@dataclass(eq=False)
class _Change:
    before: dict[str, str | None]
    after: dict[str, str | None]


_changes: list[_Change] = []
"""One for each open `pointing_at`, oldest first."""


def variables(url: str, *, clouds: bool = True) -> dict[str, str | None]:
    """What to set for the server at `url`. None means unset."""
    paths = _CLOUD_PATHS | {name: path for name, path in _CLOUD_PATHS_IF_SET.items() if os.environ.get(name)}
    wanted = {
        **dict.fromkeys(_ANTHROPIC_URLS, url),
        **dict.fromkeys(_OPENAI_URLS, f"{url}/v1"),
        **{name: url + path for name, path in paths.items() if clouds},
        **dict.fromkeys(_KEYS, PLACEHOLDER_KEY),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), _no_proxy(urlsplit(url).hostname or "127.0.0.1")),
        **dict.fromkeys(_UNSET),
        **_OFFLINE,
    }
    if "AZURE_OPENAI_ENDPOINT" in paths:
        return wanted | dict.fromkeys(name for name in _AMBIGUOUS_WITH_AZURE if not os.environ.get(name))
    return wanted


@contextmanager
def pointing_at(url: str) -> Iterator[None]:
    """Apply `variables` to this process, and restore them. Of several that are open, the newest holds."""
    wanted = variables(url)
    change = _Change({name: os.environ.get(name) for name in wanted}, wanted)
    _changes.append(change)
    _apply(wanted)
    try:
        yield
    finally:
        position = _changes.index(change)
        del _changes[position]
        if position == len(_changes):
            _apply(change.before)
        else:  # The next newer one will restore what this one replaced.
            _changes[position].before = _changes[position].before | change.before


def untouched() -> dict[str, str]:
    """The environment without looptape's changes, with the real keys. What was set since then stays."""
    values: dict[str, str | None] = dict(os.environ)
    for change in reversed(_changes):
        values |= {name: old for name, old in change.before.items() if values.get(name) == change.after.get(name)}
    return {name: value for name, value in values.items() if value is not None}


def former_urls() -> list[tuple[str, str]]:
    """Each base URL that is replaced now, after the name of its variable."""
    return [(name, url) for change in list(_changes) for name in _URLS if (url := change.before.get(name))]


def _no_proxy(host: str) -> str:
    hosts = [one.strip() for name in ("no_proxy", "NO_PROXY") for one in os.environ.get(name, "").split(",")]
    return "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, host])))


def _apply(values: Mapping[str, str | None]) -> None:
    _forget_module_client()
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _forget_module_client() -> None:
    """The client behind `openai.responses.create` keeps the first base URL that it saw."""
    openai = sys.modules.get("openai")
    if reset := getattr(openai, "_reset_client", None):
        reset()
        if vars(openai).get("azure_endpoint") == os.environ.get("AZURE_OPENAI_ENDPOINT"):
            vars(openai)["azure_endpoint"] = None

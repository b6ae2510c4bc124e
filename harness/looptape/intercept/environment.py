"""The variables that lead untouched code, frameworks and subprocesses to a server."""

import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from _looptape_server.providers.registry import all_providers
from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape.intercept.destinations import is_own_server, target_of

Values = dict[str, str | None]
"""Values of environment variables. None means unset."""

# Without these, frameworks reach hosts of their own whatever the base URL is.
_FRAMEWORKS_OFFLINE: Values = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",  # It also stops side calls, which would take a script's replies.
    "LANGSMITH_GATEWAY": None,
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


def variables(url: str, *, clouds: bool = True) -> Values:
    """Return what to set for the server at `url`."""
    wanted: Values = {}
    for provider in all_providers().values():
        names = provider.variables
        already_set = {name: path for name, path in names.urls_if_set.items() if os.environ.get(name)}
        paths = names.urls | names.cloud_urls | already_set if clouds else names.urls
        wanted |= {name: url + path for name, path in paths.items()}
        if names.key:
            wanted[names.key] = PLACEHOLDER_KEY
        wanted |= dict.fromkeys((*names.unset, *names.unset_urls))
        if already_set:
            wanted |= dict.fromkeys(name for name in names.ambiguous if not os.environ.get(name))
    no_proxy = _no_proxy(urlsplit(url).hostname or "127.0.0.1")
    return {**wanted, "NO_PROXY": no_proxy, "no_proxy": no_proxy, **_FRAMEWORKS_OFFLINE}


def for_child(given: Mapping[str, str] | None, url: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the environment of a child process, with the server at `url` in place of each provider that it inherits.

    `given` is the `env` that it was to get, if any. A provider stays as it is if the test has chosen its URL, or has
    given the child an environment with nothing of that provider's in it.
    """
    child: Values = dict(os.environ if given is None else given)
    wanted = variables(url)
    for provider in all_providers().values():
        names = provider.variables
        urls = {name: value for name in names.all_urls if (value := child.get(name))}
        if any(value != inherited.get(name) or is_own_server(target_of(value).address) for name, value in urls.items()):
            continue
        if given is None or urls or any(child.get(name) for name in names.credentials):
            changed = (*names.all_urls, names.key, *names.unset, "NO_PROXY", "no_proxy")
            child |= {name: wanted[name] for name in changed if name in wanted}
    return {name: value for name, value in child.items() if value is not None}


class BaseUrl(NamedTuple):
    """Where the user's environment points a provider's clients."""

    variable: str
    url: str
    path_at_tape: str
    """What a tape puts after its own URL, in that variable."""


def base_urls(environment: Mapping[str, str | None]) -> list[BaseUrl]:
    """Return the base URLs that an environment sets."""
    found = []
    for provider in all_providers().values():
        for name, path in provider.variables.all_urls.items():
            if url := environment.get(name):
                found.append(BaseUrl(name, url, path))
    return found


@dataclass(eq=False)
class _Change:
    before: Values
    after: Values
    outer: list["_Change"]
    """Those that were open already."""
    at_close: Values = field(default_factory=dict)
    """What the variables held just before they were restored."""


class Environment:
    """The changes that looptape has made to this process's environment."""

    def __init__(self) -> None:
        self._changes: list[_Change] = []
        """One for each open `pointing_at`, oldest first."""
        self._closed: deque[_Change] = deque(maxlen=256)
        """Those that `remove_leftovers` has yet to see. Only pytest calls it, hence the limit."""

    def pointing_at(self, url: str) -> AbstractContextManager[None]:
        """Apply `variables`, and restore them afterwards. Of several that are open, the newest holds."""
        return self._changed(variables(url))

    def as_the_user_set_it(self) -> AbstractContextManager[None]:
        """Undo looptape's changes for a while."""
        untouched = self.untouched()
        return self._changed({name: untouched.get(name) for change in self._changes for name in change.after})

    @contextmanager
    def _changed(self, wanted: Values) -> Iterator[None]:
        change = _Change({name: os.environ.get(name) for name in wanted}, wanted, self._changes[:])
        self._changes.append(change)
        _apply(wanted)
        try:
            yield
        finally:
            position = self._changes.index(change)
            del self._changes[position]
            change.at_close = {name: os.environ.get(name) for name in wanted}
            self._closed.append(change)
            if position == len(self._changes):
                _apply(change.before)
            else:  # The next newer one will restore what this one replaced.
                self._changes[position].before |= change.before

    def remove_leftovers(self, at_start: Mapping[str, str] | None) -> None:
        """Mend what is left where a tape and someone else's patch overlapped, and were not undone in reverse order.

        `at_start` is the environment from before both. If it is not known, what the tape found stands in for it.
        """
        while self._closed:
            change = self._closed.popleft()
            if self._changes and self._changes[-1] not in change.outer:  # A newer tape holds the variables now.
                continue
            for name, ours in change.after.items():
                value = os.environ.get(name)
                original = change.before[name] if at_start is None else at_start.get(name)
                if value == original:
                    continue
                if value == ours:  # The patch outlasted the tape, and put the tape's value back.
                    _apply({name: change.before[name]})
                elif value == change.before[name] and change.at_close[name] == original:  # The other way round.
                    _apply({name: original})

    def untouched(self) -> dict[str, str]:
        """Return the environment without looptape's changes, and so with the real keys. What was set since stays."""
        values: Values = dict(os.environ)
        for change in reversed(self._changes):
            values |= {name: old for name, old in change.before.items() if values.get(name) == change.after.get(name)}
        return {name: value for name, value in values.items() if value is not None}

    def former_urls(self) -> list[BaseUrl]:
        """Return each base URL that is replaced now."""
        return [base for change in list(self._changes) for base in base_urls(change.before)]


def _no_proxy(host: str) -> str:
    """Return the hosts that bypass a proxy, with this one added."""
    hosts = [one.strip() for name in ("no_proxy", "NO_PROXY") for one in os.environ.get(name, "").split(",")]
    return "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, host])))


def _apply(values: Values) -> None:
    _reset_module_client()
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _reset_module_client() -> None:
    """Drop the client behind `openai.responses.create`, which keeps the first base URL that it saw."""
    openai = sys.modules.get("openai")
    if reset := getattr(openai, "_reset_client", None):
        reset()
        if vars(openai).get("azure_endpoint") == os.environ.get("AZURE_OPENAI_ENDPOINT"):
            vars(openai)["azure_endpoint"] = None


def environment_with(changes: Mapping[str, str | None]) -> dict[str, str]:
    """Return this process's environment with some variables set, or unset where they are None."""
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}

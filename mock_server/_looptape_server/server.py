"""The server as a program uses it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from types import TracebackType
from typing import Any, TypeVar

from _looptape_server.cassette.document import Document
from _looptape_server.cassette.load import Source, from_document, load, options
from _looptape_server.core import Core
from _looptape_server.history.call import Call, Request
from _looptape_server.model.problem import Problem
from _looptape_server.providers.registry import check_rule_ids
from _looptape_server.settings import ContextWindow, Settings
from _looptape_server.usage.cost import read_prices, total_cost

Self = TypeVar("Self", bound="MockServer")


class MockServer:
    """Answers Anthropic's and OpenAI's SDKs from a cassette, on a free loopback port.

    It reports problems and raises none. A cassette that cannot be used raises `CassetteError` here.
    `provider` says whose copy of OpenAI's API this is, such as "deepseek".
    It, `play` and `match` replace the cassette's own; `ignore` and `redact` add to its lists.
    With `strict`, every warning is an error, and a request that the provider may refuse is refused.
    `prices` gives a model's `input`, `output`, `cache_read` and `cache_write`, in dollars a million tokens.
    `context_window` is a number of tokens, "model" for the model's own, or None. A longer request is refused.
    """

    def __init__(
        self,
        cassette: Source | None = None,
        *,
        record: str = "none",
        upstream: str | Mapping[str, str] | None = None,
        provider: str | None = None,
        play: str | None = None,
        match: str | None = None,
        ignore: Iterable[Mapping[str, str]] = (),
        redact: Iterable[str] = (),
        disable: Iterable[str] = (),
        strict: bool = False,
        prices: Mapping[str, Mapping[str, float]] | None = None,
        context_window: ContextWindow = "model",
    ) -> None:
        settings = Settings(strict=strict, context_window=context_window, prices=read_prices(prices))
        given = options(provider=provider, play=play, match=match, ignore=as_entries(ignore), redact=as_entries(redact))
        self.core = Core(cassette, record, given, settings)
        """What is behind the server, for looptape's own harness. It may change in any release."""
        self.core.record_from(upstream, os.environ.copy)
        self.disable(*as_entries(disable))

    @property
    def url(self) -> str:
        """Anthropic's base URL. OpenAI's is this with `/v1` added."""
        if not self.core.url:
            raise RuntimeError("the server has no URL before it starts: use `with`, or call start()")
        return self.core.url

    @property
    def requests(self) -> list[Request]:
        """Every request, in order."""
        self.core.check_process()
        return list(self.core.state.log.requests)

    @property
    def calls(self) -> list[Call]:
        """The requests to a model, refused ones and retries included."""
        self.core.check_process()
        return self.core.state.log.calls

    @property
    def cost(self) -> float | None:
        """Of all the calls, in US dollars at list prices. None if the cost of any is not known."""
        return total_cost(call.cost for call in self.calls)

    @property
    def problems(self) -> list[Problem]:
        """Every problem so far. Unused replies are known once the server has stopped."""
        self.core.check_process()
        return list(self.core.state.log.problems)

    def load(self: Self, cassette: Source) -> Self:
        """Add the replies of a cassette."""
        self.core.add(load(cassette).extended(self.core.options))
        return self

    def reply(self: Self, reply: str | Mapping[str, Any] | Callable[[Call], Any] | None = None, /, **keys: Any) -> Self:
        """Add one reply: text, the keys of the YAML, or a function from a call to either."""
        if isinstance(reply, Mapping):
            keys = {**reply, **keys}
        elif reply is not None:
            keys = {"content" if callable(reply) else "text": reply, **keys}
        name = f"reply {len(self.core.cassette.replies) + 1}"
        self.core.add(from_document(Document([keys], name, single=True)))
        return self

    def disable(self, *rules: str) -> None:
        """Turn these rules off: a request that breaks them is answered."""
        check_rule_ids(rules)
        self.core.settings = self.core.settings.disabling(*rules)

    def start(self: Self) -> Self:
        """Start to listen. `with` does this."""
        self.core.start(self.core.handle)
        return self

    def stop(self, *, save: bool = True) -> None:
        """Stop listening, and save any recording. With `save=False`, it does not replace the cassette."""
        self.core.stop(save=save)

    def __enter__(self: Self) -> Self:
        return self.start()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.stop(save=error is None)


def start(cassette: Source | None = None, **options: Any) -> MockServer:
    """Return a `MockServer` that has started. Call its `stop()` when you are done."""
    return MockServer(cassette, **options).start()


def as_entries(given: Any) -> list[Any]:
    """Return an option that takes several entries as a list. One entry alone, or None, will do."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]

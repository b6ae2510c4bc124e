"""A server with clients, environment and assertions."""

from __future__ import annotations

import os
import warnings
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from msgspec.structs import replace

from _looptape_server import MockServer, Problem
from _looptape_server.cassette.load import Source
from _looptape_server.providers.registry import check_rule_ids
from _looptape_server.redaction.messages import without_secrets
from _looptape_server.server import as_entries
from looptape import assertions
from looptape.clients import Clients, Sdk
from looptape.fake_files import real_files
from looptape.intercept import INTERCEPTOR
from looptape.report.failure import origin, report, warning_text
from looptape.report.secrets import announce
from looptape.warning import LooptapeWarning

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from google.genai import Client as GeminiClient
    from openai import AsyncOpenAI, OpenAI

Self = TypeVar("Self", bound="Tape")
Answer = TypeVar("Answer")

__tracebackhide__ = True


@dataclass
class PluginState:
    """What the pytest plugin keeps on a tape. It may change in any release."""

    options: dict[str, Any]
    """The options that the tape was made with, for its drills."""
    folder: Path | None = None
    """Where `load` looks first for a name."""
    missing_cassette: tuple[str, str] | None = None
    """The message and the hint for a call with no cassette, where the plugin knows which file is missing."""
    drilled: bool = False
    """Whether it plays a drill, for which the assertions that describe the plain script do not hold."""
    caller: Caller | None = None
    """What takes the test's turns, and is told its answers, under a drill."""


class Caller(Protocol):
    def observe(self, text: str) -> None: ...

    def chat(self, send: Callable[[str], Any], texts: Sequence[str]) -> list[Any]: ...

    async def async_chat(self, send: Callable[[str], Awaitable[Any]], texts: Sequence[str]) -> list[Any]: ...


class Tape(MockServer):
    """A `MockServer` that the environment points at while it is open. It takes the same arguments.

    Leaving `with` raises `AssertionError` if there are errors, and gives a `LooptapeWarning` for each warning.
    A recording is saved only if nothing is raised.
    """

    def __init__(self, cassette: Source | None = None, **options: Any) -> None:
        super().__init__(cassette, **options)
        # An outer tape has put placeholders where the real keys were.
        self.core.record_from(options.get("upstream"), INTERCEPTOR.environment.untouched)
        self.plugin = PluginState(options)
        self._clients: Clients | None = None
        self._cleanup = ExitStack()

    @property
    def anthropic(self) -> Anthropic:
        return cast("Anthropic", self._client("anthropic"))

    @property
    def openai(self) -> OpenAI:
        return cast("OpenAI", self._client("openai"))

    @property
    def async_anthropic(self) -> AsyncAnthropic:
        return cast("AsyncAnthropic", self._client("anthropic", is_async=True))

    @property
    def async_openai(self) -> AsyncOpenAI:
        return cast("AsyncOpenAI", self._client("openai", is_async=True))

    @property
    def gemini(self) -> GeminiClient:
        """A `google.genai.Client`. Its `aio` is the async form."""
        return cast("GeminiClient", self._client("gemini"))

    @property
    def bedrock(self) -> Any:
        """boto3's client for `bedrock-runtime`."""
        return self._client("bedrock")

    @property
    def cost(self) -> float | None:
        """Of all the calls, in US dollars at list prices. None if the cost of any is not known."""
        with real_files():  # The prices may have to be imported.
            return super().cost

    @property
    def problems(self) -> list[Problem]:
        """Every problem so far, also those that are allowed. Unused replies are known once the tape has stopped."""
        problems = super().problems
        if self.plugin.missing_cassette is None:
            return problems
        message, hint = self.plugin.missing_cassette
        return [replace(one, message=message, hint=hint) if one.rule == "no-cassette" else one for one in problems]

    def load(self: Self, cassette: Source) -> Self:
        """Add the replies of a cassette. Under pytest, a name is first looked for in the cassette folder."""
        folder = self.plugin.folder
        if folder and isinstance(cassette, str | os.PathLike):
            if (folder / cassette).exists() or not Path(cassette).exists():
                cassette = folder / cassette
        return super().load(cassette)

    def allow(self, *rules: str) -> None:
        """These problems do not fail the test, and give no warning. The client is still refused."""
        check_rule_ids(rules)
        self.core.settings = self.core.settings.allowing(*rules)

    def counted_problems(self) -> list[Problem]:
        """Return the problems that `allow` has not excused."""
        return self.core.settings.counted(self.problems)

    def observe(self, value: object) -> None:
        """Tell the drills what the agent gave its caller. They read text as it is, and the rest by `repr`."""
        if self.plugin.caller:
            self.plugin.caller.observe(value if isinstance(value, str) else repr(value))

    def chat(self, send: Callable[[str], Answer], *texts: str) -> list[Answer]:
        """Call `send` with each of a user's turns, and return the answers. The drills add turns, and interrupt them."""
        if self.plugin.caller:
            return self.plugin.caller.chat(send, texts)
        return [send(text) for text in texts]

    async def async_chat(self, send: Callable[[str], Awaitable[Answer]], *texts: str) -> list[Answer]:
        """Do as `chat` does, and await each answer."""
        if self.plugin.caller:
            return await self.plugin.caller.async_chat(send, texts)
        return [await send(text) for text in texts]

    def assert_call_count(self, n: int | None = None, *, at_most: int | None = None) -> None:
        """Refused calls and retries count."""
        if n is None and at_most is None:
            raise TypeError("assert_call_count() needs a count, or `at_most`")
        with self.core.hiding_secrets():
            self._check_script(assertions.call_count(self.calls, n, at_most))

    def assert_tool_ids(self, ids: Iterable[str] | None = None) -> None:
        """Every tool call served was answered exactly once, by its id, and those ids are `ids` if given."""
        if ids is not None and not isinstance(ids, set | frozenset):
            ids = as_entries(ids)
        with self.core.hiding_secrets():
            self._check_script(assertions.tool_ids(self.calls, ids))

    def assert_replay_order(self) -> None:
        """Every turn with tool calls came back unchanged, in order, before its results."""
        with self.core.hiding_secrets():
            self._check_script(assertions.replay_order(self.calls))

    def assert_tool_called(
        self, name: str, input: Any = None, result: str | None = None, is_error: bool | None = None
    ) -> None:
        """The code answered such a call. `input` is the whole input, and `result` a substring."""
        if not isinstance(result, str | None):
            raise TypeError(f"`result` is a substring of the result's text, and cannot be a {type(result).__name__}")
        with self.core.hiding_secrets():
            _check(assertions.tool_called(self.calls, name, input, result, is_error))

    def assert_tool_order(self, names: Sequence[str]) -> None:
        """The code sent results for these tools and no others, in this order."""
        with self.core.hiding_secrets():
            self._check_script(assertions.tool_order(self.calls, as_entries(names)))

    def assert_token_budget(self, input_tokens: int | None = None, output_tokens: int | None = None) -> None:
        """At most this many tokens, summed over calls. Cached input counts."""
        if input_tokens is None and output_tokens is None:
            raise TypeError("assert_token_budget() needs `input_tokens`, `output_tokens` or both")
        with self.core.hiding_secrets():
            self._check_script(assertions.token_budget(self.calls, input_tokens, output_tokens))

    def assert_cost(self, *, at_most: float) -> None:
        """At most this many US dollars, summed over calls. It fails if the cost of a call is not known."""
        if isinstance(at_most, bool) or not isinstance(at_most, int | float):
            raise TypeError(f"`at_most` is a number of dollars, not {at_most!r}")
        with self.core.hiding_secrets(), real_files():
            self._check_script(assertions.cost(self.calls, at_most))

    def assert_cache_hit_rate(self, at_least: float) -> None:
        """At least this share of input is read from the prompt cache, over the calls after each model's first.

        The cache is simulated from what this run sent, whatever a recording or a reply's `usage` says.
        """
        if not 0 <= at_least <= 1:
            raise ValueError(f"`at_least` is a share from 0 to 1, such as 0.8, and not {at_least!r}")
        with self.core.hiding_secrets():
            self._check_script(assertions.cache_hit_rate(self.calls, at_least))

    def start(self: Self) -> Self:
        """Start to listen, and point the environment here. `with` does this."""
        core = self.core
        if not core.is_running:
            super().start()
            announce(core)
            self._cleanup.enter_context(INTERCEPTOR.tape(core))
            self._clients = Clients(self.url)
            self._cleanup.callback(self._clients.close)
        return self

    def stop(self, *, save: bool = True) -> None:
        """Close the clients and restore the environment. Unlike `with`, this raises nothing for problems."""
        try:
            self._cleanup.close()
        finally:
            super().stop(save=save)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self.core.is_inherited:  # The parent judges the tape, and saves it.
            self.stop(save=False)
            return
        self.core.report_unused()
        problems = self.counted_problems()
        failure = failure_report(self, problems, error) if isinstance(error, Exception | None) else None
        passed = error is None and failure is None
        try:
            for problem in problems:
                if problem.severity == "warning":
                    warnings.warn(warning_text(problem), LooptapeWarning, stacklevel=2)
        except LooptapeWarning:  # A filter made it an error, which must not hide a graver one.
            if passed:
                passed = False
                raise
        finally:
            self.stop(save=passed)
        if failure:
            raise AssertionError(failure) from None

    def _check_script(self, wrong: str | None) -> None:
        """Fail an assertion that describes the plain script."""
        if not self.plugin.drilled:
            _check(wrong)

    def _client(self, sdk: Sdk, *, is_async: bool = False) -> Any:
        if self._clients is None:
            raise RuntimeError("the tape has no clients before it starts: use `with`, or call start()")
        return self._clients.get(sdk, is_async=is_async)


def failure_report(tape: Tape, problems: Sequence[Problem], raised: BaseException | None) -> str | None:
    """Return the report, if these problems fail a test. Code that `raised` has a reason to leave replies unused."""
    rules = {problem.rule for problem in problems if problem.severity == "error"}
    if raised:
        rules.discard("unused-replies")
    if not rules:
        return None
    text = report(problems, tape.calls, tape.core.cassette.name)
    return f"{text}\n\n{origin(raised)}" if raised else text


def _check(wrong: str | None) -> None:
    if wrong:
        raise AssertionError(without_secrets(wrong))

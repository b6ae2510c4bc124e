"""A server with clients, environment and assertions."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from harness import LooptapeWarning, assertions
from harness.clients import Clients, Sdk
from harness.environment import pointing_at, untouched
from harness.front_door import way_to
from harness.guard import guarding
from harness.report import origin, report, warning_text
from mock_server import MockServer, Problem
from mock_server.cassette.load import Source
from mock_server.catalog import check_rule_ids

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from openai import AsyncOpenAI, OpenAI

Self = TypeVar("Self", bound="Tape")

__tracebackhide__ = True


class Tape(MockServer):
    """A `MockServer` that the environment points at while it is open. It takes the same arguments.

    Leaving `with` raises `AssertionError` if there are errors, and gives a `LooptapeWarning` for each warning.
    A recording is saved only if nothing is raised.
    """

    def __init__(self, cassette: Source | None = None, **options: Any) -> None:
        super().__init__(cassette, **options)
        self._allowed: set[str] = set()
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

    def allow(self, *rules: str) -> None:
        """These problems do not fail the test, and give no warning. The client is still refused."""
        check_rule_ids(rules)
        self._allowed.update(rules)

    def assert_call_count(self, n: int | None = None, *, at_most: int | None = None) -> None:
        """Refused calls and retries count."""
        if n is None and at_most is None:
            raise TypeError("assert_call_count() needs a count, or `at_most`")
        _check(assertions.call_count(self.calls, n, at_most))

    def assert_tool_ids(self, ids: Iterable[str] | None = None) -> None:
        """Every tool call served was answered exactly once, by its id, and those ids are `ids` if given."""
        _check(assertions.tool_ids(self.calls, ids if ids is None or isinstance(ids, set | frozenset) else _list(ids)))

    def assert_replay_order(self) -> None:
        """Every turn with tool calls came back unchanged, in order, before its results."""
        _check(assertions.replay_order(self.calls))

    def assert_tool_called(
        self, name: str, input: Any = None, result: str | None = None, is_error: bool | None = None
    ) -> None:
        """The code answered such a call. `input` is the whole input, and `result` a substring."""
        if not isinstance(result, str | None):
            raise TypeError(f"`result` is a substring of the result's text, and cannot be a {type(result).__name__}")
        _check(assertions.tool_called(self.calls, name, input, result, is_error))

    def assert_tool_order(self, names: Sequence[str]) -> None:
        """The code sent results for these tools and no others, in this order."""
        _check(assertions.tool_order(self.calls, _list(names)))

    def assert_token_budget(self, input_tokens: int | None = None, output_tokens: int | None = None) -> None:
        """At most this many tokens, summed over calls. Cached input counts."""
        if input_tokens is None and output_tokens is None:
            raise TypeError("assert_token_budget() needs `input_tokens`, `output_tokens` or both")
        _check(assertions.token_budget(self.calls, input_tokens, output_tokens))

    def start(self: Self) -> Self:
        if self._listener is None:
            super().start()
            self._cleanup.enter_context(guarding(self))
            self._cleanup.enter_context(pointing_at(way_to(self)))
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
        self._finish()
        problems = self._counted()
        failure = self._failure(problems, error) if isinstance(error, Exception | None) else None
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

    def _keys(self) -> Mapping[str, str]:
        return untouched()

    def _finish(self) -> None:
        """Code that stops at a refusal which the test allows has a reason to leave replies unused."""
        if any(problem.severity == "error" and problem.rule in self._allowed for problem in self.problems):
            self._allowed.add("unused-replies")
        super()._finish()

    def _client(self, sdk: Sdk, *, is_async: bool = False) -> Any:
        if self._clients is None:
            raise RuntimeError("the tape has no clients before it starts: use `with`, or call start()")
        return self._clients.get(sdk, is_async=is_async)

    def _counted(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.rule not in self._allowed]

    def _failure(self, problems: Sequence[Problem], raised: BaseException | None) -> str | None:
        """The report, if these problems fail a test. Code that `raised` has its own reason to leave replies unused."""
        rules = {problem.rule for problem in problems if problem.severity == "error"}
        if not (rules - {"unused-replies"} if raised else rules):
            return None
        text = report(problems, self.calls, self._pipeline.player.cassette.name)
        return f"{text}\n\n{origin(raised)}" if raised else text


def _check(wrong: str | None) -> None:
    if wrong:
        raise AssertionError(wrong)


def _list(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)

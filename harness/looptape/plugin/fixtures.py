"""The `tape` fixture and its clients."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from looptape.fake_files import real_files

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from google.genai import Client as GeminiClient
    from openai import AsyncOpenAI, OpenAI

    from looptape.plugin.run import Run
    from looptape.tape import Tape

RUN: pytest.StashKey[Run] = pytest.StashKey()


@pytest.fixture
def tape(request: pytest.FixtureRequest) -> Iterator[Tape]:
    """A running looptape server with the test's cassette, SDK clients and assertions."""
    with real_files():
        run = _run_for(request.node)
    request.node.stash[RUN] = run
    try:
        yield run.tape.start()
    finally:
        del request.node.stash[RUN]
        with real_files():
            run.close()


def _run_for(item: pytest.Item) -> Run:
    from looptape.plugin.drill_cases import is_drilled
    from looptape.plugin.run import Run

    if item.config.getoption("tape_draft"):
        from looptape.plugin.drafts import DraftRun

        return DraftRun(item)
    if is_drilled(item):
        from looptape.plugin.drills import DrilledRun

        return DrilledRun(item)
    return Run(item)


@pytest.fixture
def anthropic_client(tape: Tape) -> Anthropic:
    """A real `anthropic.Anthropic` that talks to the tape."""
    return tape.anthropic


@pytest.fixture
def openai_client(tape: Tape) -> OpenAI:
    """A real `openai.OpenAI` that talks to the tape."""
    return tape.openai


@pytest.fixture
def async_anthropic_client(tape: Tape) -> AsyncAnthropic:
    """A real `anthropic.AsyncAnthropic` that talks to the tape."""
    return tape.async_anthropic


@pytest.fixture
def async_openai_client(tape: Tape) -> AsyncOpenAI:
    """A real `openai.AsyncOpenAI` that talks to the tape."""
    return tape.async_openai


@pytest.fixture
def gemini_client(tape: Tape) -> GeminiClient:
    """A real `google.genai.Client` that talks to the tape. It needs `looptape[gemini]`."""
    return tape.gemini


@pytest.fixture
def bedrock_client(tape: Tape) -> Any:
    """A real boto3 client for `bedrock-runtime` that talks to the tape. It needs `looptape[bedrock]`."""
    return tape.bedrock

"""Token estimates: count what a request holds, and weigh the counts as its family of models does."""

import math
import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import mul
from typing import Any

from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.model.estimator import Estimator, Weights
from _looptape_server.wire.json_values import encode

_ANY_MODEL = Estimator()

_WINDOW = 64
_WINDOWS_A_SAMPLE = 64
_THINNING = 8
"""How many times longer each stretch of a text is than the one before. All give a sample of the same size."""

_ATTACHMENT = re.compile(rb'(?<=[",])[A-Za-z0-9+/]{6000,}')
_ATTACHMENT_STAND_IN = b"page " * 1200
"""For a file in base64, which costs far less than its bytes suggest."""


def _marking(characters: str) -> bytes:
    """Return a table for `bytes.translate` that turns these characters into 1, and all others into 0."""
    return bytes(chr(byte) in characters for byte in range(256))


_LETTERS = _marking(string.ascii_letters)
_DIGITS = _marking(string.digits)
_MARKS = _marking(string.punctuation + "\n")


def input_tokens(conversation: Conversation) -> int:
    """Estimate a whole request."""
    if conversation.input_tokens is None:
        counts, images = count_request(conversation)
        conversation.input_tokens = round(_weigh(counts, conversation.estimator.weights)) + images
    return conversation.input_tokens


def output_tokens(parts: Iterable[Part], estimator: Estimator = _ANY_MODEL) -> int:
    """Estimate a reply."""
    return max(1, sum(part_tokens(part, estimator) for part in parts))


def part_tokens(part: Part, estimator: Estimator = _ANY_MODEL) -> int:
    """Estimate one part of a turn."""
    framing = estimator.weights.calls / 2 if part.kind == "tool_use" else 0  # The other half is its result's.
    return estimate(part.raw if part.value is None else part.value, estimator) + round(framing)


def estimate(value: Any, estimator: Estimator = _ANY_MODEL) -> int:
    """Estimate text, content blocks or any other JSON."""
    content = _Content(estimator)
    content.add(value)
    return max(1, round(_weigh(_count_text(content.text()), estimator.weights)) + content.image_tokens)


def count_request(conversation: Conversation) -> tuple[tuple[float, ...], int]:
    """Return how many a request has of each thing in `Weights`, in that order, and the tokens of all else."""
    content = _Content(conversation.estimator)
    content.add(conversation.system)
    content.texts += conversation.gather(_texts)
    content.data += conversation.gather(_inputs)
    content.add(conversation.gather(_other_blocks))
    tools, schema = conversation.estimator.shown_tools(conversation.tool_definitions), conversation.output_definition
    counts = (
        *_count_text(content.text()),
        1,
        len(conversation.turns),
        len(conversation.calls),
        conversation.thinking,
        bool(tools),
        bool(tools) and conversation.tool_choice.forced,
        len(conversation.tools),
        estimate(_json_text(tools)) if tools else 0,
        bool(schema),
        estimate(_json_text(schema)) if schema else 0,
    )
    return counts, content.image_tokens + conversation.estimator.unseen_tokens(conversation)


def _texts(stretch: Stretch) -> list[str]:
    texts = []
    for turn in stretch.turns:
        for part in turn.parts:
            if type(part.value) is str:
                texts.append(part.value)
            elif type(part.value) is list and part.kind != "tool_use":
                texts += [block["text"] for block in part.value if _is_text_block(block)]
    return texts


def _inputs(stretch: Stretch) -> list[Any]:
    """Return the inputs of tool calls that are not sent as text."""
    return [call.value for call in stretch.calls if type(call.value) is not str]


def _other_blocks(stretch: Stretch) -> list[Any]:
    """Return all the content that is neither a text nor a tool's input."""
    blocks: list[Any] = []
    for turn in stretch.turns:
        for part in turn.parts:
            if type(part.value) is str or part.kind == "tool_use":
                continue
            if type(part.value) is list:
                blocks += [block for block in part.value if not _is_text_block(block)]
            else:
                blocks.append(part.raw if part.kind == "other" else part.value)
    return blocks


def _is_text_block(block: Any) -> bool:
    return type(block) is dict and "type" in block and type(block.get("text")) is str


class _Content:
    """Gathers content as the text that a model reads, and the tokens of its images."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self.texts: list[str] = []
        self.data: list[Any] = []
        """What is read as JSON."""
        self.image_tokens = 0

    def add(self, value: Any) -> None:
        for block in value if type(value) is list else [value]:
            if type(block) is str:
                self.texts.append(block)
            elif type(block) is not dict:
                if block is not None:
                    self.data.append(block)
            elif _is_text_block(block):
                self.texts.append(block["text"])
            elif (image := self._estimator.image_tokens(block)) is not None:
                self.image_tokens += image
            else:
                self.data.append(block)

    def text(self) -> str:
        return " ".join([*self.texts, _json_text(self.data)] if self.data else self.texts)


def _json_text(value: Any) -> str:
    data = encode(value)
    if len(data) > len(_ATTACHMENT_STAND_IN) and (b"base64" in data or b"audio" in data):
        data = _ATTACHMENT.sub(_ATTACHMENT_STAND_IN, data)
    return data.decode()


def _weigh(counts: Iterable[float], weights: Weights) -> float:
    return math.fsum(map(mul, counts, weights))


def _count_text(text: str) -> tuple[float, ...]:
    """Count the first six things of `Weights`."""
    totals = [0.0] * 5
    for sample, scale in _samples(text):
        totals = [total + scale * count for total, count in zip(totals, _count_sample(sample), strict=True)]
    return len(text), *totals


@lru_cache(maxsize=64)  # The start of a history, and the tools, are the same from call to call.
def _count_sample(sample: str) -> tuple[float, ...]:
    data = sample.encode(errors="replace")
    letters = _flags(data, _LETTERS)
    words = (letters ^ letters << 8).bit_count() / 2  # A word has two edges.
    long_letters = _ends_of_eight(letters).bit_count()
    digits = _flags(data, _DIGITS).bit_count()
    marks = _flags(data, _MARKS).bit_count()
    return words, long_letters, digits, marks, len(data) - len(sample)


def _flags(data: bytes, table: bytes) -> int:
    """Return a number with one bit set for each byte that the table marks. Bits are counted faster than bytes."""
    return int.from_bytes(data.translate(table), "little")


def _ends_of_eight(flags: int) -> int:
    """Keep the flags that end a run of at least eight."""
    for run in (1, 2, 4):
        flags &= flags << 8 * run
    return flags


def _samples(text: str) -> Iterator[tuple[str, float]]:
    """Yield the start of a text whole, and then ever thinner samples, each with how many times it counts.

    What is sampled does not depend on what follows, so a history keeps its count as it grows.
    """
    start = _WINDOW * _WINDOWS_A_SAMPLE
    yield text[:start], 1
    step = _WINDOW
    while start < len(text):
        step *= _THINNING
        end = min(start + step * _WINDOWS_A_SAMPLE, len(text))
        sample = "".join([text[at : at + _WINDOW] for at in range(start, end, step)])
        yield sample, (end - start) / len(sample)
        start = end

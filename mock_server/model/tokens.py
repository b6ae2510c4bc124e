"""Token estimates: four characters a token. They grow with the request, and match no real tokenizer."""

import re
from collections.abc import Iterable
from typing import Any

from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.wire.json_values import encode

_BYTES_A_TOKEN = 4
_FRAMING = 28
"""What a part of a turn takes beside its content."""
_ATTACHMENT = re.compile(rb'(?<=[",])[A-Za-z0-9+/]{6000,}')
_ATTACHMENT_STAND_IN = b"." * 6000


def estimate(value: Any) -> int:
    data = encode(value)
    if len(data) > len(_ATTACHMENT_STAND_IN) and b"base64" in data:
        data = _ATTACHMENT.sub(_ATTACHMENT_STAND_IN, data)  # an image costs far less than its bytes suggest
    return len(data) // _BYTES_A_TOKEN + 1


def input_tokens(conversation: Conversation) -> int:
    """Text is most of a history, and its length is known without encoding it again."""
    size, rest = 0, [conversation.system, conversation.tool_definitions]
    for turn in conversation.turns:
        for part in turn.parts:
            size += _FRAMING
            if type(part.value) is str:
                size += len(part.value)
            else:
                rest.append(part.raw if part.value is None else part.value)
    return size // _BYTES_A_TOKEN + estimate(rest)


def output_tokens(parts: Iterable[Part]) -> int:
    return estimate([(part.name, part.value) if part.name else part.value or part.raw for part in parts])

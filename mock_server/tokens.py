"""Token estimates: four bytes of JSON a token. They grow with the request, and match no real tokenizer."""

import re
from collections.abc import Iterable
from typing import Any

from mock_server.conversation import Conversation, Part
from mock_server.wire import encode

_BYTES_A_TOKEN = 4
_ATTACHMENT = re.compile(rb'(?<=[",])[A-Za-z0-9+/]{6000,}')
_ATTACHMENT_STAND_IN = b"." * 6000


def estimate(value: Any) -> int:
    data = encode(value)
    if len(data) > len(_ATTACHMENT_STAND_IN) and b"base64" in data:
        data = _ATTACHMENT.sub(_ATTACHMENT_STAND_IN, data)  # an image costs far less than its bytes suggest
    return len(data) // _BYTES_A_TOKEN + 1


def input_tokens(conversation: Conversation) -> int:
    return estimate((conversation.system, conversation.body.get("tools"), conversation.items))


def output_tokens(parts: Iterable[Part]) -> int:
    return estimate([(part.name, part.value) if part.name else part.value or part.raw for part in parts])

"""Send a message that is text or a binary attachment."""

import base64
import random

from tests.support.wire import MESSAGES, Raw, body_for


def say(server, content, headers=None, **more):
    body = body_for(MESSAGES, [{"role": "user", "content": content}], **more)
    answer = Raw(server.url, MESSAGES, body, headers=headers)
    return answer.json["content"][0]["text"] if answer.status == 200 else answer.status


def attachment(data):
    source = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(data).decode()}
    return [{"type": "document", "source": source}]


def binary(seed):
    return attachment(random.Random(seed).randbytes(9000))

"""Record a text or a tool result, and send it again with other values or on another day."""

from datetime import datetime, timedelta, timezone

import time_machine

from tests.support.service import run
from tests.support.upstream import recording
from tests.support.wire import MESSAGES, Raw, body_for

ANOTHER_DAY = datetime.now(timezone.utc) + timedelta(days=45, hours=3, minutes=7)


def on_another_day():
    return time_machine.travel(ANOTHER_DAY)


def say(server, text):
    """The reply's text, or the message of the error."""
    body = Raw(server.url, MESSAGES, body_for(MESSAGES, [{"role": "user", "content": text}])).json
    return body["content"][0]["text"] if "content" in body else body["error"]["message"]


def record_echo(path, text, **options):
    with recording(path, [f"You said: {text}"], **options) as server:
        say(server, text)


def tell(server, result):
    """Run one tool, which gives this result. Returns the last text."""
    return run(server, MESSAGES, {"job": lambda: result})


def record_result(path, result):
    with recording(path, [{"tool_use": {"name": "job"}}, f"It said: {result}"]) as server:
        tell(server, result)

"""The headers that tell a client to wait. An answer keeps their effect, and takes away the wait."""

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from _looptape_server.model.http import HttpResponse
from _looptape_server.providers.interface import Provider


def skip_waits(provider: Provider, response: HttpResponse, *, was_retried: bool = False) -> None:
    """Have the SDK poll and retry at once, or give up where the wait is more than it would accept.

    `was_retried` says that the SDK did retry this attempt when it was recorded.
    """
    headers = response.headers
    if provider.poll_header in headers:
        headers[provider.poll_header] = "1"
    if response.status < 400:
        return
    wait = max(_number(headers, "retry-after"), _number(headers, "retry-after-ms") / 1000)
    if wait > provider.longest_retry_after and not was_retried:
        headers["x-should-retry"] = "false"  # Some versions of an SDK would sleep for all that time.
        if headers.get("retry-after-ms") == "1":
            del headers["retry-after-ms"]
    elif "retry-after-ms" in headers:
        headers["retry-after-ms"] = "1"


def timeless_retry_after(headers: Mapping[str, str]) -> str:
    """Return a response's `retry-after`. A date becomes seconds, so that it means the same on every replay."""
    with suppress(KeyError, TypeError, ValueError):
        wait = parsedate_to_datetime(headers["retry-after"]) - parsedate_to_datetime(headers["date"])
        return str(max(0, int(wait.total_seconds())))
    return headers["retry-after"]


def _number(headers: Mapping[str, str], name: str) -> float:
    try:
        return float(headers.get(name, 0))
    except ValueError:
        return 0

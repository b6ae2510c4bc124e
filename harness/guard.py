"""Decide which of this process's requests would escape the open tapes, and report them."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from harness.environment import former_urls
from harness.patches import Patches, Target
from mock_server import MockServer, answers
from mock_server.apis import ANTHROPIC, CHAT
from mock_server.edges.loop import THREAD_NAME
from mock_server.ids import Ids
from mock_server.messages import Answer
from mock_server.problem import Problem, own_problem

_PROVIDER_HOSTS = re.compile(
    r"""api\.anthropic\.com
    | (.+\.)?api\.openai\.com
    | .+\.(openai|services\.ai)\.azure\.(com|us|cn)
    | (.+\.)?bedrock-runtime(-fips)?\..+\.(amazonaws\.com(\.cn)?|api\.aws)
    | (bedrock-mantle|aws-external-anthropic)\..+\.api\.aws
    | ([a-z0-9-]+-)?aiplatform\.(.+\.)?googleapis\.com""",
    re.VERBOSE,
)
_SHARED_AZURE_HOSTS = re.compile(r".+\.(cognitiveservices\.azure|api\.cognitive\.microsoft)\.(com|us|cn)")
_HINT = (
    "A client keeps the base URL that it was built with. Build it inside the test, or set `looptape_offline = true` "
    "in pytest's configuration, so that one built earlier reaches each test's tape. "
    "A base URL that is written in the code must come from the environment instead."
)
_OFFLINE_HINT = (
    "`looptape_offline` is on, but this client did not take its base URL from it. The URL is written in the code, "
    "or something replaced the variable before the client was built, as `load_dotenv(override=True)` does."
)
_STRAY_HINT = (
    'Mark the test with `@pytest.mark.cassette("name.yaml")`, or use the `tape` fixture. '
    "At import, or in a fixture wider than a test, put the call inside `with Tape(...)`."
)

Address = tuple[str, int]


class Watch(NamedTuple):
    server: MockServer
    thread: threading.Thread
    """The one that opened the tape."""


_watches: list[Watch] = []
_on_stray: list[Callable[[Problem], None]] = []
_spared: list[Address] = []
_closed: set[Address] = set()
_lock = threading.Lock()


def is_providers(host: str, path: str = "") -> bool:
    """Whether Anthropic, OpenAI or a cloud serves models there."""
    host = host.lower().removesuffix(".")
    if _SHARED_AZURE_HOSTS.fullmatch(host):
        return _is_under(path, "/openai") or _is_under(path, "/anthropic")
    return bool(_PROVIDER_HOSTS.fullmatch(host))


def innermost() -> Watch | None:
    return next(iter(_watches[-1:]), None)


@contextmanager
def guarding(server: MockServer) -> Iterator[None]:
    """Make this the innermost tape, which is told of every request that is stopped."""
    watch = Watch(server, threading.current_thread())
    with _patched_for(server.url):
        _watches.append(watch)
        try:
            yield
        finally:
            _watches.remove(watch)


@contextmanager
def between_tapes(url: str, on_stray: Callable[[Problem], None]) -> Iterator[None]:
    """Stop requests also while no tape is open, and tell `on_stray` of those."""
    with _patched_for(url):
        _on_stray.append(on_stray)
        try:
            yield
        finally:
            _on_stray.remove(on_stray)


def stray(what_happened: str) -> Problem:
    return own_problem("no-cassette", f"{what_happened} while no tape was open", _STRAY_HINT)


def refusal(problem: Problem, path: str, headers: Mapping[str, str]) -> Answer:
    """looptape's own 400, in the shape that the client expects."""
    provider = (ANTHROPIC if "anthropic-version" in headers or path.endswith("/messages") else CHAT).provider
    return answers.own_error(provider, provider.request_id(Ids(problem.rule)), problem)


@contextmanager
def _patched_for(url: str) -> Iterator[None]:
    """Requests to this server of looptape's go through."""
    address, _ = _split(url)
    try:
        with _lock:
            _spared.append(address)
            _patches.install()
        yield
    finally:
        with _lock:
            _spared.remove(address)
            _closed.add(address)
            if not _spared:
                _patches.remove()


def _before_sending(target: Target) -> Problem | None:
    if threading.current_thread().name == THREAD_NAME or not (where := _forbidden(target)):
        return None
    if watch := innermost():
        return _report(watch, f"a request to {where} was stopped")
    if not _on_stray:
        return None
    _on_stray[-1](problem := stray(f"a request to {where} was stopped"))
    return problem


def _forbidden(target: Target) -> str | None:
    """The place, if no request may go there. It has no path, since a gateway's may hold a token."""
    address = _address(target.host, target.port)
    if address in _spared:
        return None
    if is_providers(target.host, target.path):
        return target.host
    for name, url in sorted(former_urls(), key=lambda former: -len(former[1])):
        former, prefix = _split(url)
        if address == former and _is_under(target.path, prefix):
            return f"{target.host}:{target.port}, where {name} pointed before,"
    return None


def _after_failing(target: Target) -> Problem | None:
    """Another thread may be left over from an earlier test, which is no fault of this one."""
    address, watch = _address(target.host, target.port), innermost()
    if watch and watch.thread is threading.current_thread() and address in _closed and address not in _spared:
        return _report(watch, f"a request went to {target.host}:{target.port}, an earlier tape that has closed")
    return None


def _report(watch: Watch, message: str) -> Problem | None:
    pipeline = watch.server._pipeline
    if "live-call" in pipeline.log.disabled:
        return None
    problem = own_problem("live-call", message, _OFFLINE_HINT if _on_stray else _HINT)
    with pipeline.lock:
        pipeline.log.report(problem)
    return problem


@lru_cache(maxsize=64)
def _split(url: str) -> tuple[Address, str]:
    """The address and the path. A malformed URL has an address that no request has."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return ("", -1), ""
    return _address(parts.hostname or "", port), parts.path.rstrip("/")


def _address(host: str, port: int) -> Address:
    host = host.lower().removesuffix(".")
    return "127.0.0.1" if host == "localhost" else host, port


def _is_under(path: str, prefix: str) -> bool:
    return f"{path}/".startswith(f"{prefix}/")


_patches = Patches(_before_sending, _after_failing, refusal)

"""Decide which of this process's requests would escape the open tapes, and report them."""

import re
import threading
from collections.abc import Iterator, Mapping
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

Address = tuple[str, int]


class Watch(NamedTuple):
    server: MockServer
    thread: threading.Thread
    """The one that opened the tape."""


_watches: list[Watch] = []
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
    with sparing(server.url):
        try:
            with _lock:
                _watches.append(watch)
                _patches.install()
            yield
        finally:
            with _lock:
                _watches.remove(watch)
                if not _watches:
                    _patches.remove()


@contextmanager
def sparing(url: str) -> Iterator[None]:
    """Requests to this server of looptape's go through."""
    address, _ = _split(url)
    _spared.append(address)
    try:
        yield
    finally:
        _spared.remove(address)
        _closed.add(address)


def refusal(problem: Problem, path: str, headers: Mapping[str, str]) -> Answer:
    """looptape's own 400, in the shape that the client expects."""
    provider = (ANTHROPIC if "anthropic-version" in headers or path.endswith("/messages") else CHAT).provider
    return answers.own_error(provider, provider.request_id(Ids(problem.rule)), problem)


def _before_sending(target: Target) -> Problem | None:
    """No message has the path, since a gateway's may hold a token."""
    address, watch = _address(target.host, target.port), _watch_in_force()
    if watch is None or address in _spared:
        return None
    if is_providers(target.host, target.path):
        return _report(watch, f"a request to {target.host} was stopped")
    for name, url in former_urls():
        former, prefix = _split(url)
        if address == former and _is_under(target.path, prefix):
            return _report(watch, f"a request to {target.host}:{target.port}, where {name} pointed before, was stopped")
    return None


def _after_failing(target: Target) -> Problem | None:
    """Another thread may be left over from an earlier test, which is no fault of this one."""
    address, watch = _address(target.host, target.port), _watch_in_force()
    if watch and watch.thread is threading.current_thread() and address in _closed and address not in _spared:
        return _report(watch, f"a request went to {target.host}:{target.port}, an earlier tape that has closed")
    return None


def _watch_in_force() -> Watch | None:
    watch = innermost()
    if watch is None or threading.current_thread().name == THREAD_NAME:
        return None
    return None if "live-call" in watch.server._pipeline.log.disabled else watch


def _report(watch: Watch, message: str) -> Problem:
    problem, pipeline = own_problem("live-call", message, _HINT), watch.server._pipeline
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

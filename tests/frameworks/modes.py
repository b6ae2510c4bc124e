"""A plugin for runs of the page's examples: it records or replays them unchanged, and keeps them off the network."""

import re
import sys
from contextlib import ExitStack

import pytest

from looptape import MockServer

_HOST_OF = {
    "socket.connect": lambda args: args[1][0] if isinstance(args[1], tuple) else None,
    "socket.getaddrinfo": lambda args: args[0],
    "socket.gethostbyname": lambda args: args[0],
}
_stopped = []


def _loopback_only(event, args):
    if event in _HOST_OF and (host := _HOST_OF[event](args)) not in (None, "127.0.0.1", b"127.0.0.1"):
        _stopped.append(host)
        raise OSError(f"an example tried to reach {host}")


def pytest_addoption(parser):
    parser.addoption("--examples", choices=("scripted", "recorded", "learned", "replayed"))


def pytest_configure():
    sys.addaudithook(_loopback_only)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Give each test a recording of its own, with its script as the upstream."""
    mode = config.getoption("examples")
    if mode == "scripted":
        return
    upstreams = ExitStack()
    config.add_cleanup(upstreams.close)
    for item in items:
        options = {"record": "learn"} if mode == "learned" else {}
        if mode == "recorded":
            (script,) = item.get_closest_marker("cassette").args
            script = config.rootpath / "cassettes" / script if isinstance(script, str) else script
            options = {"record": "all", "upstream": upstreams.enter_context(MockServer(script)).url}
        name = re.sub(r"\W", "_", item.nodeid)
        item.add_marker(pytest.mark.cassette(f"recorded/{name}.yaml", **options), append=False)


def pytest_sessionfinish(session):
    """A framework may swallow the error, as one does for a failed download."""
    if _stopped:
        print(f"\nThe examples tried to reach {_stopped}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

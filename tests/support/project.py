"""A project for nested pytest runs that record from a loopback upstream."""

import textwrap

import anthropic

from looptape import MockServer
from looptape.plugin import run as _loaded  # noqa: F401  (pytester unloads whatever a nested run imports)

HEAD = """\
import os, pytest
from looptape import MockServer

def ask(text="Hi"):
    import anthropic
    with anthropic.Anthropic(max_retries=0) as client:
        messages = [{"role": "user", "content": text}]
        return client.messages.create(model="m", max_tokens=9, messages=messages).content[0].text

"""


def live():
    return MockServer([{"text": "Live", "times": "forever"}])


def ask(server, text="Hi"):
    with anthropic.Anthropic(base_url=server.url, api_key="placeholder", max_retries=0) as client:
        client.messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": text}])


def recording(file):
    """The text of a recording that answers "Hi" with "Old"."""
    with MockServer(["Old"]) as upstream, MockServer(file, record="all", upstream=upstream.url) as server:
        ask(server)
    return file.read_text()


def put(pytester, text, *names):
    files = [pytester.path / "cassettes" / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return files


def run(pytester, source, *args, **outcomes):
    pytester.makepyfile(test_it=HEAD + textwrap.dedent(source))
    result = pytester.runpytest("-p", "no:anyio", "-p", "no:hypothesispytest", *args)
    if outcomes:
        result.assert_outcomes(**outcomes)
    return result.stdout.str() + result.stderr.str()

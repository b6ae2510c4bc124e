"""Run the `looptape` command, and make the programs and files that it is given."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from looptape.cli import main
from tests import ROOT

CASSETTES = ROOT / "cassettes"
LOOPTAPE = [sys.executable, "-m", "looptape"]
KEY = "sk-ant-" + "made-up-0123456789"
HELLO = {"model": "gpt-5.5", "messages": [{"role": "user", "content": "Hi"}]}
ASK = f"""
import contextlib, os, urllib.request
headers = {{"content-type": "application/json", "authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
def ask():
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {json.dumps(HELLO).encode()})
    request.headers = headers
    with contextlib.suppress(OSError):
        urllib.request.urlopen(request).close()
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "gpt-5.5"}
MESSAGE = {"index": 0, "message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}
ANSWER = json.dumps({**HEAD, "object": "chat.completion", "choices": [MESSAGE]})


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hello.yaml").write_text("- Hello\n")
    Path("bad.yaml").write_text("replies:\n  - txet: Hello\n")


def looptape(*arguments):
    return CliRunner().invoke(main, [str(one) for one in arguments], catch_exceptions=False)


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [*LOOPTAPE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def post(url, body):
    headers = {"content-type": "application/json", "authorization": "Bearer k"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def write_vcr(response, **request):
    uri, headers = "https://api.openai.com/v1/chat/completions", {"Authorization": [f"Bearer {KEY}"]}
    sent = {"method": "POST", "uri": uri, "headers": headers, "body": json.dumps({**HELLO, **request})}
    other = {"request": {"method": "GET", "uri": "https://example.com/", "body": None}, "response": {}}
    Path("vcr.yaml").write_text(yaml.safe_dump({"interactions": [{"request": sent, "response": response}, other]}))


def vcr_response(body, kind="application/json", encoding=None):
    headers = {"Content-Type": [kind], **({"Content-Encoding": [encoding]} if encoding else {})}
    return {"status": {"code": 200, "message": "OK"}, "headers": headers, "body": {"string": body}}

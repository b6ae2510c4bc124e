"""Each server in a process of its own, and a bare client for it."""

import http.client
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.workloads import MARK

SHORT = "It has shipped."
LONG = " word" * 100
"""100 deltas for looptape, which slices by the word, and for aimock with a chunk size of five."""
HEADERS = {"content-type": "application/json", "authorization": "Bearer k", "anthropic-version": "2023-06-01"}


class Server:
    def __init__(self, process, port):
        self.process, self.port, self._numbers = psutil.Process(process.pid), port, itertools.count()

    def send(self, path, bodies, times):
        """Send the bodies in order, so many times, each time with a new number in them. Returns the last answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        for _ in range(times):
            number = b"%08d" % next(self._numbers)
            for body in bodies:
                connection.request("POST", path, body.replace(MARK.encode(), number), HEADERS)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, answer
        connection.close()
        return answer

    def cpu_a_request(self, path, bodies, times):
        before = sum(self.process.cpu_times()[:2])
        self.send(path, bodies, times)
        return (sum(self.process.cpu_times()[:2]) - before) / times / len(bodies)


@contextmanager
def _running(content, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "replies.json")).write_text(json.dumps(content))
        with subprocess.Popen(
            command(file, str(port)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                while process.poll() is None:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.05)
                yield Server(process, port)
            finally:
                process.terminate()


def looptape(text):
    return _running(
        [{"text": text, "times": "forever"}],
        lambda file, port: [sys.executable, "-m", "looptape", "serve", file, "--port", port, "--quiet"],
    )


def empty():
    return _running(None, lambda file, port: [sys.executable, "-m", "benchmarks.empty_server", port])


def aimock(text):
    options = ["--chunk-size", "5", "--log-level", "silent"]
    return _running(
        {"fixtures": [{"match": {"model": "m"}, "response": {"content": text}}]},
        lambda file, port: ["node", os.environ["AIMOCK_CLI_PATH"], "--fixtures", file, "--port", port, *options],
    )

"""Record the session from llama.cpp's server: `python -m tests.local_model.record LLAMA_SERVER`."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from looptape import Tape
from tests.local_model import convert, session

CASSETTE = Path(__file__).with_name("smollm2.yaml")
MODELS = Path(__file__).parents[2] / "build" / "local-model"
HEADER = """\
# Recorded by `make record-local` from a real model, on loopback. It is not from Anthropic or OpenAI.
# Model: {model} (licence: Apache-2.0), converted to F16 GGUF, at temperature 0.
# Server: llama.cpp's llama-server, {build}.
"""


def main(name: str) -> None:
    program = shutil.which(name) or sys.exit(f"There is no {name}. Install llama.cpp, or set LLAMA_SERVER.")
    for variable in [one for one in os.environ if one.startswith(("ANTHROPIC_", "OPENAI_"))]:
        del os.environ[variable]
    header = HEADER.format(model=convert.MODEL, build=_build(program))
    with _serving(program, convert.gguf_file(MODELS)) as url, Tape(CASSETTE, record="all", upstream=url) as tape:
        for pieces in session.converse(tape):
            print("".join(pieces))
    CASSETTE.write_bytes(header.encode() + CASSETTE.read_bytes())
    print(f"Saved {len(tape.calls)} calls to {CASSETTE}.")


def _build(program: str) -> str:
    """conda's binary calls itself build 1, so the package's version is given as well."""
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    version = next(line for line in (said.stdout + said.stderr).splitlines() if line.startswith("version"))
    packages = (Path(program).resolve().parents[1] / "conda-meta").glob("llama.cpp-*.json")
    return ", ".join([version.replace(":", ""), *(f"conda package {package.stem}" for package in packages)])


@contextmanager
def _serving(program: str, model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 2048 -t 1 -np 1 --jinja --temp 0 --no-webui --offline".split()
    log = model.with_name("server.log")
    command = [program, "-m", str(model), "--alias", session.MODEL, *options]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 60
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama-server did not start. See {log}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _is_ready(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=1)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


if __name__ == "__main__":
    main(sys.argv[1])

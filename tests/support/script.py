"""Run a script in a process of its own, where it may patch or fork as it likes."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

SAY = """
def say(server, text="Hi"):
    import json, urllib.request
    body = json.dumps({"model": "gpt-4.1", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"content-type": "application/json", "authorization": "Bearer placeholder"}
    url = getattr(server, "url", server)
    with urllib.request.urlopen(urllib.request.Request(f"{url}/v1/chat/completions", body, headers), timeout=10) as got:
        return json.load(got)["choices"][0]["message"]["content"]
"""


def output_of(folder: Path, *parts: str) -> list[str]:
    """Return the lines that the script prints. It must succeed, and write nothing to stderr."""
    source = "\n".join([SAY, *map(dedent, parts)])
    command = [sys.executable, "-u", "-W", "ignore::DeprecationWarning", "-c", source]
    done = subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()

"""Run a command away from this machine's keys, settings and network: `python -m tests.frameworks.isolated COMMAND`."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

MODULES = Path(sys.prefix, "npm", "node_modules")
LOOPBACK_ONLY = ("unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


@cache
def has_namespaces():
    """Whether a network namespace can be made here. macOS and most containers have none to give."""
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True).returncode == 0


def run(command, *, home, **options):
    """Like `subprocess.run`, with a cleared environment, and with no network but loopback where that is possible."""
    path = os.pathsep.join([str(MODULES / ".bin"), os.environ["PATH"]])
    environment = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
    if has_namespaces():
        command = [*LOOPBACK_ONLY, *command]
    return subprocess.run(command, env=environment, **options)


if __name__ == "__main__":
    if not has_namespaces():
        print("No network namespace can be made here, so subprocesses can reach the network.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as home:
        sys.exit(run(sys.argv[1:], home=home).returncode)

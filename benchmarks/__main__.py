"""Print the table. Name parts to run only those: `python -m benchmarks replay memory`."""

import os
import platform
import subprocess
import sys

PARTS = ["whole_test", "replay", "drills", "command", "startup", "server_cpu", "stages", "growth", "naming", "memory"]
PRINT = "from benchmarks.{} import rows\nfor row in rows(): print('|', ' | '.join(row), '|', flush=True)"

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
    del os.environ[name]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| Work | looptape | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|", flush=True)
for name in sys.argv[1:] or PARTS:  # a process each, so that none inherits another's heap
    subprocess.run([sys.executable, "-c", PRINT.format(name)], check=True)

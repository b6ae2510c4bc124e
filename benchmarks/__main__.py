"""Print the table. Name parts to run only those: `python -m benchmarks replay memory`."""

import os
import platform
import sys

from benchmarks import growth, memory, replay, server_cpu, startup, whole_test

PARTS = {part.__name__.rpartition(".")[2]: part for part in (server_cpu, whole_test, replay, startup, growth, memory)}

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
    del os.environ[name]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
print("| Work | looptape | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
for name in sys.argv[1:] or PARTS:
    for row in PARTS[name].rows():
        print(f"| {' | '.join(row)} |", flush=True)

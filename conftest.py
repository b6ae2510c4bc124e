"""No test may inherit a real key or base URL."""

import os

pytest_plugins = ["pytester"]

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
    del os.environ[name]

"""Put the probe into any Python that a drilled command starts. This folder is first on its `PYTHONPATH`."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import_module("_looptape_probe").install()

# Make way for the interpreter's own `sitecustomize`, which this one hides.
sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
_this_module = sys.modules.pop("sitecustomize")
with suppress(ImportError):
    import_module("sitecustomize")
sys.modules.setdefault("sitecustomize", _this_module)

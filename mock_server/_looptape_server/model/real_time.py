"""The real time, in a process whose tests freeze or patch it."""

from importlib.machinery import BuiltinImporter, ModuleSpec
from importlib.util import module_from_spec
from typing import Any

# A private copy of `time`. freezegun and `mock.patch` change the shared module, perhaps before this one is imported.
_time: Any = module_from_spec(ModuleSpec("time", BuiltinImporter))  # type: ignore[arg-type]
BuiltinImporter.exec_module(_time)


def now() -> float:
    """Return the seconds since 1970."""
    return float(_time.time())


def monotonic() -> float:
    """Return the seconds on a clock that only moves forward."""
    return float(_time.monotonic())

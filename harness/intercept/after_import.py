"""Act on modules once they are imported, without importing them."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """Between `start` and `stop`, `act` gets each named module: at once if it is loaded, or else when it is."""

    def __init__(self, names: Sequence[str], act: Callable[[ModuleType], None]) -> None:
        self._names, self._act = names, act

    def start(self) -> None:
        if self not in sys.meta_path:  # The list is replaced, since another thread may be walking it.
            sys.meta_path = [self, *sys.meta_path]
        for name in self._names:
            if module := sys.modules.get(name):
                self._act(module)

    def stop(self) -> None:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                spec.loader = spec.loader and _Telling(spec, self._loaded)
                return spec
        return None

    def _loaded(self, module: ModuleType) -> None:
        if self in sys.meta_path:
            self._act(module)


class _Telling(Loader):
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, tell: Callable[[ModuleType], None]) -> None:
        self._spec, self._tell = spec, tell
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._tell(module)

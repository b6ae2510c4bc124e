"""Act on modules once they are imported, without importing them."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """An import hook that calls `callback` with each named module, between `start` and `stop`.

    A module that is loaded already is passed at once, and any other as soon as it has been imported.
    """

    def __init__(self, names: Sequence[str], callback: Callable[[ModuleType], None]) -> None:
        self._names = names
        self._callback = callback

    def start(self) -> None:
        if self not in sys.meta_path:  # The list is replaced, since another thread may be walking it.
            sys.meta_path = [self, *sys.meta_path]
        for name in self._names:
            if module := sys.modules.get(name):
                self._callback(module)

    def stop(self) -> None:
        if not sys.is_finalizing():  # By then the interpreter has taken the list away.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Let the later finders find a named module, and wrap its loader."""
        if name not in self._names or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader:
                    spec.loader = _NotifyingLoader(spec, self._loaded)
                return spec
        return None

    def _loaded(self, module: ModuleType) -> None:
        if self in sys.meta_path:
            self._callback(module)


class _NotifyingLoader(Loader):
    """Stands in for a module's loader until the module runs, and then calls `on_loaded`."""

    def __init__(self, spec: ModuleSpec, on_loaded: Callable[[ModuleType], None]) -> None:
        self._spec = spec
        self._on_loaded = on_loaded
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        self._on_loaded(module)

"""Keep the import names `harness` and `mock_server` working, wherever the user has no module of that name.

An install has a small file under each name, which calls `resolve`. In a checkout, Python finds the two folders under
those names, so their `__init__` calls it.
"""

import runpy
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType


def resolve(name: str, file: str) -> None:
    """Replace the module that is being imported from `file`: with the user's own, or else with looptape's."""
    if spec := _users_module(name, file):
        module = sys.modules[name] = module_from_spec(spec)
        if spec.loader:
            spec.loader.exec_module(module)
        return
    sys.modules[name] = import_module(f"looptape.{name}")
    if _SUBMODULES not in sys.meta_path:
        sys.meta_path.insert(0, _SUBMODULES)


def run_as_main(name: str, file: str) -> None:
    """Run `python -m NAME`: the user's own module, or else the `looptape` command."""
    spec = _users_module(name, file)
    if spec is None:
        runpy.run_module("looptape", run_name="__main__")
    elif spec.submodule_search_locations is None:
        runpy.run_path(str(spec.origin), run_name="__main__")
    else:
        resolve(name, file)
        runpy.run_module(f"{name}.__main__", run_name="__main__", alter_sys=True)


def _users_module(name: str, file: str) -> ModuleSpec | None:
    """Find what Python would have imported without looptape: it may stand later on the path, or lack an `__init__`."""
    own = Path(file).resolve()
    own_folder = own.parent.parent if own.name == "__init__.py" else own.parent
    others = [entry for entry in sys.path if Path(entry).resolve() != own_folder]
    spec = PathFinder.find_spec(name, others)
    if spec is None:  # An editable install may have a finder of its own, which is asked last.
        later = sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, None) for finder in later)), None)
    if spec is None or _is_looptapes(spec):
        return None
    if spec.origin is None:  # A folder with no code in it, such as one of cassettes, is no module.
        has_code = any(next(Path(folder).rglob("*.py"), None) for folder in spec.submodule_search_locations or ())
        return spec if has_code else None
    return spec


def _is_looptapes(spec: ModuleSpec) -> bool:
    """True for another copy of looptape's own, as when a checkout and an install are both on the path."""
    file = Path(spec.origin or "")
    return file.suffix == ".py" and b"looptape.harness.old_names" in file.read_bytes()


class _Submodules(MetaPathFinder, Loader):
    """Makes `harness.loop` the same module as `looptape.harness.loop`, and not a second copy of it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        is_alias = package in sys.modules and sys.modules[package] is sys.modules.get(f"looptape.{package}")
        if rest and is_alias and rest != "__main__" and PathFinder.find_spec(name, path):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"looptape.{module.__name__}")


_SUBMODULES = _Submodules()

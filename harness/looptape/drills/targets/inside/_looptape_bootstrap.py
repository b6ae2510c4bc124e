"""A script that runs a Python program as the interpreter would, for the interpreter of the user's command.

run PROGRAM...                Run it, with the probe in its main module too.
list FILE PROGRAM...          Do the same, and write what it imported to FILE.
serve FILE SOCKET PROGRAM...  Import what FILE lists, and fork a run for each request on SOCKET.
"""

from __future__ import annotations

import atexit
import builtins
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
import sysconfig
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

sys.path.append(str(Path(__file__).parent))
_probe = importlib.import_module("_looptape_probe")
sys.path.pop()

_PATCHERS = {"gevent.monkey", "eventlet"}
"""They have to run before other modules are imported."""


class ImportLog:
    """A finder that finds nothing. It notes each import, and how the environment had been changed by then."""

    def __init__(self, program: list[str]) -> None:
        self._own_package = program[1].partition(".")[0] if program[0] == "-m" else None
        self._standard_library = sysconfig.get_path("stdlib") + os.sep
        self._environment = dict(os.environ)
        self._imports: dict[str, dict[str, str | None]] = {}
        self._pid = os.getpid()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._imports.setdefault(name, changes_since(self._environment))

    def write(self, file: str) -> None:
        if os.getpid() != self._pid:  # The program has forked.
            return
        loaded = [name for name in list(self._imports) if name in sys.modules]
        own = [name for name in loaded if self._is_own(name)]
        third_party = {name: self._imports[name] for name in loaded if name not in own}
        Path(file).write_text(json.dumps({"own": own, "third_party": third_party}), encoding="utf-8")

    def _is_own(self, name: str) -> bool:
        if name.partition(".")[0] == self._own_package:
            return True
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if not isinstance(file, str) or file.startswith(self._standard_library):
            return False
        return {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def changes_since(environment: Mapping[str, str]) -> dict[str, str | None]:
    """Return the variables that have another value now. None means unset."""
    now = dict(os.environ)
    if now == environment:
        return {}
    return {name: now.get(name) for name in {*now, *environment} if now.get(name) != environment.get(name)}


def set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def preload(file: str) -> None:
    """Import the listed third-party modules. Exits with the reason if a fork could not stand in for a new process."""
    listed = json.loads(Path(file).read_bytes())
    if patchers := _PATCHERS.intersection(listed["third_party"]):
        sys.exit(f"{min(patchers)} has to patch modules before they are imported")
    for name, variables in listed["third_party"].items():
        if name not in sys.modules:
            import_with(name, variables)
    if own := [name for name in listed["own"] if name in sys.modules]:
        sys.exit(f"a third-party module imports the command's module `{own[0]}`")
    if threading.active_count() > 1:
        sys.exit("a third-party module starts a thread when it is imported")


def import_with(name: str, variables: Mapping[str, str | None]) -> None:
    """Import a module under the variables that the program had set by then. Keep only those that the module sets."""
    before = {variable: os.environ.get(variable) for variable in variables}
    set_variables(variables)
    with suppress(Exception):  # It may need something that the program does first. Each run then imports it.
        importlib.import_module(name)
    set_variables(
        {variable: old for variable, old in before.items() if os.environ.get(variable) == variables[variable]}
    )


def serve(control: socket.socket) -> list[str]:
    """Fork for each request, until the socket is closed. Returns only in a child, with the program that it is to run.

    A request is four descriptors: a socket of its own, stdin, stdout and stderr. That socket brings the program's words
    as a line of JSON, and takes two lines: the run's process id, and its `returncode`.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    gc.freeze()  # Or a run's collections would copy every page of the heap.
    on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control.sendall(b"ready")
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, on_child_exit or signal.SIG_DFL)
            return fork_run(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def fork_run(channel: int, *streams: int) -> list[str]:
    """Fork again, and return in the child. The parent stays to report how the child ended."""
    if pid := os.fork():
        try:
            os.write(channel, b"returncode %d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.setsid()
    with open(channel, "rb") as lines:
        program: list[str] = json.loads(lines.readline())
        os.write(channel, b"pid %d\n" % os.getpid())
    for stream, descriptor in enumerate(streams):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    return program


def set_arguments(program: list[str]) -> None:
    """Set `sys.argv` and the head of `sys.path` as the interpreter does."""
    if program[0] == "-c":
        sys.argv[:] = ["-c", *program[2:]]
        folder = ""
    elif program[0] == "-m":
        sys.argv[:] = ["-m", *program[2:]]
        folder = str(Path.cwd())
    else:
        sys.argv[:] = program
        folder = str(Path(program[0]).resolve().parent)
    if not sys.flags.isolated and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = folder


def run(program: list[str]) -> None:
    """Run the program as `__main__`. Its traceback leaves out this file."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    if "__mp_main__" in sys.modules:  # multiprocessing keeps the main module under this name when it is imported.
        sys.modules["__mp_main__"] = module
    try:
        if program[0] == "-m":
            runpy.run_module(program[1], run_name="__main__", alter_sys=True)
        elif program[0] == "-c":
            exec(_probe.compiled(program[1], "<string>", "__main__"), vars(module))
        else:
            path = module.__file__ = str(Path(program[0]).absolute())
            loader = module.__loader__ = SourceFileLoader("__main__", path)
            exec(_probe.compiled(loader.get_data(path), path, "__main__"), vars(module))
    except Exception as error:
        traceback = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


def main(mode: str, *arguments: str) -> None:
    _probe.install()
    program = list(arguments[("run", "list", "serve").index(mode) :])
    set_arguments(program)
    if mode == "list":
        log = ImportLog(program)
        sys.meta_path.insert(0, log)
        atexit.register(log.write, arguments[0])
    elif mode == "serve":
        control = socket.socket(fileno=int(arguments[1]))
        control.set_inheritable(False)
        preload(arguments[0])
        program = serve(control)
        set_arguments(program)
    run(program)


if __name__ == "__main__":
    main(*sys.argv[1:])

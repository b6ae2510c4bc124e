"""Show the drills a Python program's tools and exceptions, with no change to the program.

The program's own modules are rewritten as they are compiled, as pytest rewrites assertions. A function that has a
tool's name reports its start and its end, and may be told to fail. A handler that catches any exception reports it.
Each function keeps its signature and its line numbers, so a framework sees no difference.
"""

from __future__ import annotations

import ast
import builtins
import dis
import json
import os
import re
import socket
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

PORT_VARIABLE = "LOOPTAPE_PROBE_PORT"

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_HERE = str(Path(__file__).parent) + os.sep
_HTTP_MODULES = ("http.", "urllib")
_LONGEST_TEXT = 20_000
_ANY_EXCEPTION = re.compile(rb"\bexcept[\s(]*(:|(Base)?Exception\b)")

Event = dict[str, Any]
_running_tool: ContextVar[str] = ContextVar("looptape_tool", default="")


class ToolFailure(RuntimeError):
    """What a tool raises when a drill has it fail."""


class Probe:
    """What rewritten code calls, as `__looptape__`. `tell` takes an event to the drills, and returns their order."""

    def __init__(self, tell: Callable[[Event], Event]) -> None:
        self.tell = tell

    def tool(self, name: str, arguments: dict[str, Any], may_return_none: bool) -> _ToolRun:
        frame = sys._getframe(1)
        start = {"event": "tool-start", "name": name, "may_return_none": may_return_none, "where": _where(frame)}
        return _ToolRun(self, start | {"arguments": _as_text(arguments)})

    def caught(self, error: BaseException | None = None, *, is_caught: bool = True) -> None:
        """Report an exception. By default, that is the one which is being handled."""
        error = error or sys.exc_info()[1]
        if isinstance(error, Exception):
            self.tell({"event": "exception", "is_caught": is_caught, **describe(error)})


class _ToolRun:
    """One run of a tool. A tool that calls another function of its own name counts once."""

    def __init__(self, probe: Probe, start: Event) -> None:
        self._probe = probe
        self._id = os.urandom(8).hex()
        self._start = start | {"run": self._id}
        self._order: Event = {}
        self.value: Any = None

    def __enter__(self) -> _ToolRun:
        self._is_nested = _running_tool.get() == self._start["name"]
        self._token = _running_tool.set(self._start["name"])
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _running_tool.reset(self._token)
        if not self._is_nested:
            end = {"event": "tool-end", "run": self._id, "raised": error is not None}
            self._probe.tell(end | {"result": _as_json(self.value)})

    def is_replaced(self) -> bool:
        """Report the start, and follow the order. True if `value` stands in for the tool's own result."""
        if seconds := self._begin():
            time.sleep(seconds)
        return self._follow_order()

    async def is_replaced_async(self) -> bool:
        if seconds := self._begin():
            import asyncio

            await asyncio.sleep(seconds)
        return self._follow_order()

    def returns(self, value: Any = None) -> Any:
        self.value = value
        return value

    def _begin(self) -> float:
        if not self._is_nested:
            self._order = self._probe.tell(self._start)
        return float(self._order.get("wait", 0))

    def _follow_order(self) -> bool:
        if "raise" in self._order:
            raise ToolFailure(self._order["raise"])
        self.value = self._order.get("return")
        return "return" in self._order


def _as_text(value: Any) -> str:
    try:
        return json.dumps(value, default=repr, ensure_ascii=False)[:_LONGEST_TEXT]
    except Exception:  # Any object's `repr` may raise.
        return ""


def _as_json(value: Any) -> Event:
    """Return `{"value": value}` if that is short, plain JSON, and otherwise an empty object."""
    with suppress(TypeError, ValueError, RecursionError):
        text = json.dumps(value, allow_nan=False)
        if len(text) < _LONGEST_TEXT and json.loads(text) == value:
            return {"value": value}
    return {}


# Where an exception came from


def is_own(filename: str) -> bool:
    """True for a file of the program itself, and not of the standard library or of an installed package."""
    return not _is_standard(filename) and not filename.startswith(_HERE) and not _is_installed(filename)


def _is_installed(filename: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(filename).parts)


def _is_standard(filename: str) -> bool:
    return filename.startswith(("<frozen", _STANDARD_LIBRARY)) and not _is_installed(filename)


def describe(error: BaseException) -> Event:
    """Say what an exception is, and whether the program meant to raise it."""
    while getattr(error, "exceptions", None) and "ExceptionGroup" in type(error).__name__:
        error = error.exceptions[0]  # type: ignore[attr-defined]
    steps = []
    step = error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    authored = [step for step in steps if not _is_standard(step.tb_frame.f_code.co_filename)]
    own = [step for step in authored if is_own(step.tb_frame.f_code.co_filename)]
    message = ""
    with suppress(Exception):
        message = str(error)[:1000]
    return {
        "type": type(error).__name__,
        "message": message,
        "origin": _origin(error, steps, authored),
        "function": authored[-1].tb_frame.f_code.co_name if authored else "",
        "where": f"{own[-1].tb_frame.f_code.co_filename}:{own[-1].tb_lineno}" if own else "",
    }


def _origin(error: BaseException, steps: list[Any], authored: list[Any]) -> str:
    """`authored` are the steps of the traceback that are in the program or its libraries."""
    modules = [step.tb_frame.f_globals.get("__name__", "") for step in steps]
    is_from_network = isinstance(error, (ConnectionError, TimeoutError)) or any(
        module.startswith(_HTTP_MODULES) for module in modules[-1:]
    )
    is_injected = isinstance(error, ToolFailure) or is_from_network
    if is_injected or type(error).__module__.startswith("asyncio") or not authored:
        return "let-through"
    code = authored[-1].tb_frame.f_code
    if isinstance(error, AssertionError) and is_own(code.co_filename):
        return "assertion"
    is_raised_there = dis.opname[code.co_code[authored[-1].tb_lasti]] in ("RAISE_VARARGS", "RERAISE")
    # A library in C or Rust has no frame of its own, but it has its own class of exception.
    class_file = getattr(sys.modules.get(type(error).__module__), "__file__", None)
    has_own_class = class_file is not None and not _is_standard(class_file)
    return "meant" if is_raised_there or has_own_class else "accident"


def _where(frame: FrameType | None) -> str:
    """Return the innermost line of the program's own, from a frame outwards."""
    while frame and not is_own(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""


# Rewriting


def rewritten(source: bytes | str, path: str, module: str, tools: list[list[str]]) -> tuple[CodeType, list[str]]:
    """Compile a module with the probe in it. Returns its code, and the names of the tools that it has.

    Each of `tools` is a tool's name, its function's name, and that function's module or else an empty string.
    """
    here = ("", module, Path(path).stem)
    rewriter = _Rewriter({function: tool for tool, function, home in tools if home in here})
    tree = ast.fix_missing_locations(rewriter.visit(ast.parse(source, path)))
    return compile(tree, path, "exec", dont_inherit=True), rewriter.found


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tool_of: dict[str, str]) -> None:
        self._tool_of = tool_of
        self.found: list[str] = []

    def visit_ExceptHandler(self, handler: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(handler)
        if handler.type is None or getattr(handler.type, "id", "") in ("Exception", "BaseException"):
            handler.body.insert(0, _statement("__looptape__.caught()", handler))
        return handler

    def visit_FunctionDef(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        self.generic_visit(function)
        nodes = list(_own_nodes(function))
        is_generator = any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)
        if function.name in self._tool_of and not is_generator:
            self.found.append(self._tool_of[function.name])
            _wrap_body(function, self._tool_of[function.name], [node for node in nodes if isinstance(node, ast.Return)])
        return function

    def visit_AsyncFunctionDef(self, function: ast.AsyncFunctionDef) -> ast.AST:
        return self.visit_FunctionDef(function)


def _wrap_body(function: ast.FunctionDef | ast.AsyncFunctionDef, tool: str, returns: list[ast.Return]) -> None:
    names = [one.arg for one in ast.walk(function.args) if isinstance(one, ast.arg) and one.arg not in ("self", "cls")]
    arguments = ", ".join(f"{name!r}: {name}" for name in names)
    is_async = isinstance(function, ast.AsyncFunctionDef)
    is_replaced = "await __run__.is_replaced_async()" if is_async else "__run__.is_replaced()"
    wrapper: Any = _statement(
        f"with __looptape__.tool({tool!r}, {{{arguments}}}, {_may_return_none(function, returns)}) as __run__:\n"
        f"    if {is_replaced}: return __run__.value",
        function,
    )
    for node in returns:
        call: Any = _statement("__run__.returns()", node)
        call.value.args = [node.value] if node.value else []
        node.value = call.value
    docstring = function.body[:1] if ast.get_docstring(function, clean=False) is not None else []
    wrapper.body += function.body[len(docstring) :]
    function.body = [*docstring, wrapper]


def _may_return_none(function: ast.FunctionDef | ast.AsyncFunctionDef, returns: list[ast.Return]) -> bool:
    """True if a function's annotation allows None. Without one, if some way through it may give None."""
    if function.returns:
        return any(word in ast.unparse(function.returns) for word in ("None", "Optional", "Any"))
    if not returns or isinstance(function.body[-1], (ast.If, ast.For, ast.Expr)):
        return True
    spelled = [ast.unparse(node.value) if node.value else "None" for node in returns]
    return any(text == "None" or (".get(" in text and text.endswith(")")) for text in spelled)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield what is in a function, and not in another function or class within it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)):
            yield child
            yield from _own_nodes(child)


def _statement(source: str, beside: ast.stmt | ast.ExceptHandler) -> ast.stmt:
    """Parse a statement, and put it on another node's line."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement


# In a process of its own


def _tell_drills(event: Event) -> Event:
    """Post an event to the drills, with a bare socket so that no proxy and no mock comes between."""
    body = json.dumps(event).encode()
    try:
        with socket.socket() as connection:
            connection.connect_ex(("127.0.0.1", int(os.environ[PORT_VARIABLE])))
            connection.sendall(b"POST / HTTP/1.0\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
            response = b"".join(iter(lambda: connection.recv(65536), b""))
        return dict(json.loads(response.partition(b"\r\n\r\n")[2]))
    except (OSError, KeyError, ValueError):  # The run is over, and this process has outlived it.
        return {}


def compiled(source: bytes | str, path: str, module: str) -> CodeType:
    """Compile one of the program's own modules, and tell the drills which tools it has."""
    code, found = rewritten(source, path, module, _tell_drills({"event": "module"}).get("tools", []))
    if found:
        _tell_drills({"event": "tools-found", "names": found})
    return code


def _needs_rewriting(source: bytes) -> bool:
    """False for a module with no tool and no handler for any exception, which can load from its cached bytecode."""
    functions = [function.encode() for _, function, _ in _tell_drills({"event": "module"}).get("tools", [])]
    return _ANY_EXCEPTION.search(source) is not None or any(function in source for function in functions)


def install() -> None:
    """Put the probe into this process, once."""
    if hasattr(builtins, "__looptape__"):
        return
    probe = vars(builtins)["__looptape__"] = Probe(_tell_drills)

    def get_code(original: Any, loader: SourceFileLoader, name: str) -> Any:
        path = loader.get_filename(name)
        if is_own(path) and not name.startswith(("looptape", "_looptape")):
            source = loader.get_data(path)
            if _needs_rewriting(source):
                return compiled(source, path, name)
        return original(loader, name)

    def uncaught(original: Any, kind: Any, error: BaseException, trace: Any) -> None:
        original(kind, error, trace)
        probe.caught(error, is_caught=False)

    def ended_thread(original: Any, arguments: Any) -> None:
        probe.caught(arguments.exc_value)
        original(arguments)

    def formatted(original: Any, summary: Any, kind: Any, error: Any, *more: Any, **options: Any) -> None:
        if error is not None and options.get("_seen") is None:  # A web server logs the exception behind its 500.
            probe.caught(error)
        original(summary, kind, error, *more, **options)

    def connect(original: Any, connection: socket.socket, address: Any) -> None:
        # A framework may make its calls in a thread of its own, while the program's line waits for that.
        main_frame = sys._current_frames().get(threading.main_thread().ident or 0)
        if connection.family == socket.AF_INET and (where := _where(sys._getframe()) or _where(main_frame)):
            probe.tell({"event": "connect", "port": address[1], "where": where})
        original(connection, address)

    _wrap(SourceFileLoader, "get_code", get_code)
    _wrap(sys, "excepthook", uncaught)
    _wrap(threading, "excepthook", ended_thread)
    _wrap(traceback.TracebackException, "__init__", formatted)
    _wrap(socket.socket, "connect", connect)


def _wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: around(original, *arguments, **options))

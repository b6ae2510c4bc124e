"""Read the project's files for the cassettes that they name, or whose names they could compute."""

import ast
import re
import warnings
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_LOADERS = ("load", "cassette", "Tape", "MockServer", "start")
_OTHER_LOADERS = ("json", "yaml", "pickle", "toml", "tomllib", "tomli", "np", "numpy", "torch")
_INLINE_REPLIES = (ast.List, ast.ListComp, ast.Tuple, ast.Dict)
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?\d*[sd]|\$\w+")
_YAML_NAME = re.compile(r"""(?<![^\s/\\'"=])[^\s/\\'"=]*\.y[a*]?ml\b""")
_OTHER_PROCESSES = re.compile(r"subprocess|multiprocessing|ProcessPool|pexpect|pytester|os\.(system|popen|\w*spawn)")
_ENVIRONMENT = re.compile(r"environ|getenv|getoption|platform|version_info|find_spec|ImportError|ModuleNotFoundError")


class Name(NamedTuple):
    """A file name that the code builds."""

    pattern: str
    """Has a `*` for each part that is only known when the code runs."""
    line: int
    for_looptape: bool
    """Whether it goes straight to looptape, which knows what it has loaded."""

    def matches(self, file: Path) -> bool:
        return fnmatchcase(file.name.casefold(), self.pattern.casefold().replace("[", "[[]"))


class Source:
    """One of the project's files."""

    def __init__(self, path: Path, cassette_folder: Path) -> None:
        self.path = path
        self._folder_name = cassette_folder.name
        try:
            self.text = path.read_text("utf-8-sig", errors="replace")
        except OSError:
            self.text = ""

    def has_word(self, word: str) -> bool:
        return word in self.text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", self.text) is not None

    @cached_property
    def starts_processes(self) -> bool:
        return self.path.suffix == ".py" and _OTHER_PROCESSES.search(self.text) is not None

    @cached_property
    def reads_environment(self) -> bool:
        return _ENVIRONMENT.search(self.text) is not None

    @cached_property
    def names(self) -> list[Name]:
        """The names in it that could be a cassette's."""
        if self.path.suffix == ".sh":
            lines = enumerate(self.text.splitlines(), 1)
            return [name for number, line in lines for name in self._in_text(_PLACEHOLDER.sub("*", line), number)]
        if self.path.suffix != ".py" or not any(word in self.text for word in (*_LOADERS, "ml", self._folder_name)):
            return []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of bad escapes, which are not ours to report
                return list(self._in_code(ast.parse(self.text)))
        except (SyntaxError, ValueError, RecursionError):  # It may be for another version of Python.
            return [Name("*", 1, for_looptape=False)]

    def _in_code(self, node: ast.AST) -> Iterator[Name]:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring
            return
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call) and (argument := _cassette_argument(node)):
            yield Name(_pattern(argument).rpartition("/")[2], node.lineno, for_looptape=True)
            children = [child for child in children if child is not argument]
        elif isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp):
            if names := list(self._in_text(_pattern(node), node.lineno)):
                yield from names
                return
        for child in children:
            yield from self._in_code(child)

    def _in_text(self, text: str, line: int) -> Iterator[Name]:
        """Yield the names of YAML files in a text, or any name if it ends with the cassette folder."""
        for name in _YAML_NAME.findall(text):
            is_an_ending = name.startswith((".", "_", "-"))
            yield Name(f"*{name}" if is_an_ending else name, line, for_looptape=False)
        if text.rstrip("/*").rpartition("/")[2] == self._folder_name:
            yield Name("*", line, for_looptape=False)


def _cassette_argument(call: ast.Call) -> ast.expr | None:
    """Return the argument that may name a cassette, if the call looks like one that loads it."""
    owner, _, function = ast.unparse(call.func).rpartition(".")
    if function not in _LOADERS or owner in _OTHER_LOADERS:
        return None
    keywords = [keyword.value for keyword in call.keywords if keyword.arg in ("cassette", "name")]
    return next((one for one in (*call.args[:1], *keywords) if not isinstance(one, _INLINE_REPLIES)), None)


def _pattern(node: ast.expr) -> str:
    """Return the text or the path that an expression gives, with a `*` for each part that is not written out."""
    match node:
        case ast.Constant(value=str(text)):
            return _PLACEHOLDER.sub("*", text).replace("\\", "/")
        case ast.JoinedStr(values=parts):
            return "".join(map(_pattern, parts))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _pattern(left) + _pattern(right)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return f"{_pattern(left)}/{_pattern(right)}"
    return "*"

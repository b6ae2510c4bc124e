"""The server's options that are given as text: as `looptape_NAME` in pytest's configuration, and as `--NAME`.

A new option needs a parameter of `MockServer` and a row in `OPTIONS`. The marker, the ini setting, the commands and
the drills follow from those two.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

_QUOTED_ENTRY = r"""\{\s*(regex|path):\s*('(?:[^']|'')*')\s*\}"""


class Option(NamedTuple):
    """One of `MockServer`'s parameters, and how it is written."""

    name: str
    type: Literal["bool", "string", "args", "linelist"]
    """As pytest names it. The last two are lists, for which the command's flag may be repeated."""
    parse: Callable[[Any], Any]
    """Turns what was written into the parameter's value. Raises ValueError."""
    help: str
    metavar: str | None = None
    default: str | None = None
    """The parameter's default, where None would mean something else."""

    @property
    def is_list(self) -> bool:
        return self.type in ("args", "linelist")

    def read(self, written: Any) -> Any:
        """Return the parameter's value. Raises ValueError if it does not parse, or if a server would not take it."""
        from _looptape_server import MockServer

        value = self.parse(written)
        MockServer(**{self.name: value})
        return value


def rule_ids(entries: Iterable[str]) -> list[str]:
    """Split entries that each name rules, with commas or spaces between them."""
    return [rule for entry in entries for rule in entry.replace(",", " ").split()]


def _window(written: str) -> int | str | None:
    if written.lower() == "none":
        return None
    return int(written) if written.isdecimal() else written


def _ignored(lines: Iterable[str]) -> list[dict[str, str]]:
    return [entry for line in lines for entry in _ignore_entries(line.strip())]


def _ignore_entries(line: str) -> list[dict[str, str]]:
    """Parse one line of `ignore`.

    It may be the line that a failure prints or whole entries of it, one `regex:` or `path:` entry, or a bare regex.
    """
    if re.fullmatch(rf"(ignore:\s*)?\[?({_QUOTED_ENTRY},?\s*)+\]?", line):
        return [{kind: _unquoted(value)} for kind, value in re.findall(_QUOTED_ENTRY, line)]
    if found := re.fullmatch(r"\{\s*(regex|path):(.*)\}", line) or re.fullmatch("(regex|path):(.*)", line):
        if not (value := _unquoted(found[2].strip())):
            raise ValueError(f"`{line}` has no {found[1]}")
        return [{found[1]: value}]
    return [{"regex": line}]


def _unquoted(text: str) -> str:
    """Remove quotes as a cassette would, except that a backslash need not be doubled in double ones."""
    if re.fullmatch("'.*'", text):
        return text[1:-1].replace("''", "'")
    if re.fullmatch('".*"', text):
        return re.sub(r'\\([\\"])', r"\1", text[1:-1])
    return text


def _prices(lines: Iterable[str]) -> dict[str, Any]:
    """Parse lines such as `my-model: {input: 3, output: 15}`."""
    import yaml

    prices = {}
    for line in lines:
        complaint = f"expected a price such as `my-model: {{input: 3, output: 15}}`, not `{line}`"
        if not (found := re.fullmatch(r"(.+?):\s*(\{.*\})", line.strip())):
            raise ValueError(complaint)
        try:
            prices[_unquoted(found[1])] = yaml.safe_load(found[2])
        except yaml.YAMLError:
            raise ValueError(complaint) from None
    return prices


OPTIONS = (
    Option("provider", "string", str, "Whose copy of OpenAI's API this is, such as `deepseek` or `vllm`.", "NAME"),
    Option("strict", "bool", bool, "Make every warning an error, and refuse what the provider may refuse."),
    Option(
        "context_window",
        "string",
        _window,
        "Refuse a request of more tokens: N, `model` (the default) or `none`.",
        "N",
        "model",
    ),
    Option("disable", "args", rule_ids, "Rules to turn off, so that the request is answered.", "RULE"),
    Option("ignore", "linelist", _ignored, "Left out when requests are compared: `regex: ...`, `path: ...`.", "ENTRY"),
    Option("redact", "linelist", list, "Regexes to scrub from recordings and reports.", "REGEX"),
    Option("prices", "linelist", _prices, "Dollars a million tokens: `MODEL: {input: 3, output: 15}`.", "PRICE"),
)

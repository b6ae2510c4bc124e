"""The ini options."""

import re
from pathlib import Path

import pytest

_QUOTED_ENTRY = r"""\{\s*(regex|path):\s*('(?:[^']|'')*')\s*\}"""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("looptape_cassettes", "The cassette folder, from the root directory.", default="cassettes")
    parser.addini("looptape_offline", "Point the environment at looptape for the whole run.", "bool", default=False)
    parser.addini("looptape_disable", "Rules that are off in every test.", type="args")
    parser.addini("looptape_ignore", "Left out when requests are compared: `regex: ...`, `path: ...`.", type="linelist")
    parser.addini("looptape_redact", "Regexes to scrub from every recording, one a line.", type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    """Reject a bad `looptape_ignore` or `looptape_redact` before any test runs."""
    for key, entries in (("ignore", ignored(config)), ("redact", redacted(config))):
        if entries:
            from looptape.mock_server.for_harness import options

            try:
                options(**{key: entries})
            except ValueError as error:
                raise pytest.UsageError(f"looptape_{key}: {error}") from None


def cassette_folder(config: pytest.Config) -> Path:
    return config.rootpath / str(config.getini("looptape_cassettes"))


def is_offline(config: pytest.Config) -> bool:
    try:
        return bool(config.getini("looptape_offline"))
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"looptape_offline is true or false: {error}") from None


def disabled_rules(config: pytest.Config) -> list[str]:
    return [rule for entry in config.getini("looptape_disable") for rule in entry.replace(",", " ").split()]


def ignored(config: pytest.Config) -> list[dict[str, str]]:
    return [entry for line in config.getini("looptape_ignore") for entry in _ignore_entries(line.strip())]


def redacted(config: pytest.Config) -> list[str]:
    return list(config.getini("looptape_redact"))


def _ignore_entries(line: str) -> list[dict[str, str]]:
    """Parse one line of `looptape_ignore`.

    It may be the line that a failure prints or whole entries of it, one `regex:` or `path:` entry, or a bare regex.
    """
    if re.fullmatch(rf"(ignore:\s*)?\[?({_QUOTED_ENTRY},?\s*)+\]?", line):
        return [{kind: _unquoted(value)} for kind, value in re.findall(_QUOTED_ENTRY, line)]
    if found := re.fullmatch(r"\{\s*(regex|path):(.*)\}", line) or re.fullmatch("(regex|path):(.*)", line):
        if not (value := _unquoted(found[2].strip())):
            raise pytest.UsageError(f"looptape_ignore: `{line}` has no {found[1]}")
        return [{found[1]: value}]
    return [{"regex": line}]


def _unquoted(text: str) -> str:
    """Remove quotes as a cassette would, except that a backslash need not be doubled in double ones."""
    if re.fullmatch("'.*'", text):
        return text[1:-1].replace("''", "'")
    if re.fullmatch('".*"', text):
        return re.sub(r'\\([\\"])', r"\1", text[1:-1])
    return text

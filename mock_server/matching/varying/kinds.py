"""The kinds of value that may vary: where one stands in a recorded text, and what may stand there today."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from looptape.mock_server.cassette.vary import Vary, VaryPattern, folder_regex, home_folder
from looptape.mock_server.matching.varying.clock import clock_kinds
from looptape.mock_server.redaction.spans import REDACTED

UUID = re.compile(r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}")

# What pytest, `tempfile`, `mktemp` and Node's `mkdtemp` make inside the temporary folder.
_GENERATED_FOLDER = (
    r"/pytest-of-[^/\s]+/pytest-\d+(?:/popen-gw\d+)?(?:/\w+\d(?![\w.-]))?"
    r"|/tmp\.?[A-Za-z0-9_]{8,10}(?![\w-])"
)
_ANY_HOME = r"/root|/(?:home|Users)/[\w.-]+"
_SECRET_WORD = re.compile(r"[^\s\"',;&]{3,4096}[^\s\"',;&.)]")
_LEAST_SECRET = 12


class Kind(Protocol):
    @property
    def is_id(self) -> bool:
        """Whether its values pair one to one."""

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each value in a recorded text. `tool` is the one whose result that is, if any."""

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        """Yield what may be today's value at this place in today's text, the likeliest first."""


class Uuids:
    is_id = True

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if text.count("-") >= 4:
            yield from (found.span() for found in UUID.finditer(text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if found := UUID.match(text, start):
            yield found[0]


class Matches:
    """What a pattern matches: one of `vary`, or a regex of `ignore`, all of whose match is the value."""

    def __init__(self, pattern: VaryPattern, *, whole: bool = False) -> None:
        self.pattern = pattern
        self.is_id = pattern.is_id
        self.context = pattern.regex.pattern.replace(r"\b", "")
        """The regex as text, whose words say what its values are."""
        self._group = 0 if whole or not pattern.regex.groups else 1
        self._values_in = lru_cache(maxsize=1)(self._values_by_start)

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if self.pattern.tool in ("", tool):
            yield from ((start, start + len(value)) for start, value in self._values_by_start(text).items())

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if value := self._values_in(text).get(start):
            yield value

    def _values_by_start(self, text: str) -> dict[int, str]:
        matches = self.pattern.regex.finditer(text)
        return {found.start(self._group): found[self._group] for found in matches if found[self._group]}


class Folder:
    """A folder of the machine that made the recording. `today` is a regex for those that may stand in its place."""

    is_id = False

    def __init__(self, path: str, today: Sequence[str], *, has_generated: bool = False) -> None:
        self._path = path
        inside = f"(?:{_GENERATED_FOLDER})?" if has_generated else ""
        self._recorded = re.compile(folder_regex(path) + inside)
        self._today = [re.compile(regex) for regex in today]

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if self._path in text:
            yield from (found.span() for found in self._recorded.finditer(text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        yield from (found[0] for regex in self._today if (found := regex.match(text, start)))


class Secrets:
    """What was scrubbed from the recording. The header that gave a secret away need not be sent on replay."""

    is_id = False

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        yield from (found.span() for found in re.finditer(re.escape(REDACTED), text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if word := _SECRET_WORD.match(text, start):
            for length in range(len(word[0]), 3, -1):
                # A short word with no digit, such as `None`, is more likely a secret that has gone missing.
                if length >= _LEAST_SECRET or re.search(r"\d", word[0][:length]):
                    yield word[0][:length]


def current_folders() -> dict[str, str]:
    """Return this process's working and temporary folders, by their names in `vary`."""
    folders = {"cwd": "", "temp": ""}
    with suppress(OSError):  # It has been deleted.
        folders["cwd"] = str(Path.cwd())
    with suppress(OSError):
        folders["temp"] = tempfile.gettempdir()
    return {name: path for name, path in folders.items() if Path(path).name}


def kinds_of(vary: Vary | None, ignored: Iterable[re.Pattern[str]]) -> list[Kind]:
    """Return what may vary in a cassette. Of two kinds that find the same value, the earlier wins."""
    if vary is None:
        return [Secrets()]
    kinds: list[Kind] = [Matches(VaryPattern(regex, is_id=False), whole=True) for regex in ignored]
    kinds += [Matches(pattern) for pattern in vary.patterns]
    if vary.uuids:
        kinds.append(Uuids())
    return [*kinds, Secrets(), *folder_kinds(vary.folders), *clock_kinds(vary.clock)]


def folder_kinds(recorded: Iterable[tuple[str, str]]) -> list[Kind]:
    """Return the kinds for these folders and for the home folder. A program may work in any of the three."""
    now, home = current_folders(), home_folder()
    temp = now.get("temp", "/tmp")
    temps = [re.escape(path) for path in dict.fromkeys([temp, os.path.realpath(temp), "/tmp"])]
    made_in_temp = [f"{path}(?:{_GENERATED_FOLDER})" for path in temps]
    cwd = [re.escape(now["cwd"])] if "cwd" in now else []
    homes = [re.escape(home), _ANY_HOME] if home else []
    kinds: list[Kind] = []
    for name, path in recorded:
        if name == "temp":
            kinds.append(Folder(path, made_in_temp + temps + cwd, has_generated=True))
        else:
            kinds.append(Folder(path, cwd + made_in_temp + (homes if path == home else [])))
    if home:
        kinds.append(Folder(home, homes))
    return kinds

"""The kinds of value that may vary: where one stands in a recorded text, and what may stand there today."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from _looptape_server.cassette.vary import Vary, VaryPattern, folder_regex, home_folder
from _looptape_server.matching.varying.clock import clock_kinds
from _looptape_server.matching.varying.looks import (
    id_looks_like,
    is_generated_uuid,
    looks_like_a_secret,
    uuid_looks_like,
)
from _looptape_server.model import varying
from _looptape_server.redaction.spans import REDACTED

UUID = re.compile(varying.UUID)

# What pytest, `tempfile`, `mktemp` and Node's `mkdtemp` make inside the temporary folder.
_GENERATED_FOLDER = (
    r"/pytest-of-[^/\s]+/pytest-\d+(?:/popen-gw\d+)?(?:/\w+\d(?![\w.-]))?"
    r"|/tmp\.?[A-Za-z0-9_]{8,10}(?![\w-])"
)
_ANY_HOME = r"/root|/(?:home|Users)/[\w.-]+"
_SECRET_WORD = re.compile(r"[^\s\"',;&]{3,4096}[^\s\"',;&.)]")


class Kind(Protocol):
    @property
    def is_id(self) -> bool:
        """Whether its values pair one to one."""

    @property
    def rule(self) -> str:
        """Says when its values may vary, and what to do about one that may not."""

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each value in a recorded text. `tool` is the one whose result that is, if any."""

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        """Yield what may be today's value at this place in today's text, the likeliest first."""


class Uuids:
    is_id = True
    rule = "A uuid may vary only if it is newly generated, in the recorded version. Check where the code gets it."

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if text.count("-") >= 4:
            yield from (found.span() for found in UUID.finditer(text) if is_generated_uuid(found[0]))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        found = UUID.match(text, start)
        if found and uuid_looks_like(recorded, found[0]):
            yield found[0]


class Matches:
    """What a pattern matches: one of `vary`, or a regex of `ignore`, all of whose match is the value."""

    def __init__(self, pattern: VaryPattern, *, whole: bool = False) -> None:
        self.pattern = pattern
        self.is_id = pattern.is_id
        self.rule = ""
        if pattern.is_id:
            self.rule = (
                "An id may vary only if it looks generated, as the recorded one does. Check where the code gets it."
            )
        self.context = pattern.regex.pattern.replace(r"\b", "")
        """The regex as text, whose words say what its values are."""
        self._group = 0 if whole or not pattern.regex.groups else 1
        self._values_in = lru_cache(maxsize=1)(self._values_by_start)

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if self.pattern.tool in ("", tool):
            yield from ((start, start + len(value)) for start, value in self._values_by_start(text).items())

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        value = self._values_in(text).get(start)
        if value and (not self.is_id or id_looks_like(recorded, value)):
            yield value

    def _values_by_start(self, text: str) -> dict[int, str]:
        matches = self.pattern.regex.finditer(text)
        return {found.start(self._group): found[self._group] for found in matches if found[self._group]}


class Folder:
    """A folder of the machine that made the recording.

    `today` are regexes for those that may stand in its place, and `generated` for what is made inside it, if anything.
    """

    is_id = False
    rule = (
        "A folder may vary only if it plays the same part: the working folder, the home, or a temporary one. "
        "Check which folder the code works in."
    )

    def __init__(self, path: str, today: Sequence[str], generated: Sequence[str] = ()) -> None:
        self._path = path
        inside = f"(?:{_GENERATED_FOLDER})?" if generated else ""
        self._recorded = re.compile(folder_regex(path) + inside)
        self._today = [re.compile(regex) for regex in today]
        self._generated = [re.compile(regex) for regex in generated]

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if self._path in text:
            yield from (found.span() for found in self._recorded.finditer(text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        regexes = self._today if recorded == self._path else self._generated
        yield from (found[0] for regex in regexes if (found := regex.match(text, start)))


class Secrets:
    """What was scrubbed from the recording. The header that gave a secret away need not be sent on replay."""

    is_id = False
    rule = (
        "The recording had a secret here, and what was sent does not look like one. Check that it is set and filled in."
    )

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        yield from (found.span() for found in re.finditer(re.escape(REDACTED), text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if word := _SECRET_WORD.match(text, start):
            for length in range(len(word[0]), 3, -1):
                if looks_like_a_secret(word[0][:length]):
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


def folder_kinds(recorded: Sequence[tuple[str, str]]) -> list[Kind]:
    """Return the kinds for these folders and for the home folder. Each stands for today's that plays its part."""
    now, home = current_folders(), home_folder()
    temp = now.get("temp", "/tmp")
    temps = [re.escape(path) for path in dict.fromkeys([temp, os.path.realpath(temp), "/tmp"])]
    made_in_temp = [f"{path}(?:{_GENERATED_FOLDER})" for path in temps]
    cwd = [re.escape(now["cwd"])] if "cwd" in now else []
    homes = [re.escape(home), _ANY_HOME] if home else []
    kinds: list[Kind] = []
    for name, path in recorded:
        if name == "temp":
            kinds.append(Folder(path, temps, made_in_temp))
            continue
        # The working folder may have played a second part, and the text does not say which one is meant.
        second_part = homes if path == home else []
        for temp_then in (one for role, one in recorded if role == "temp"):
            if path == temp_then:
                second_part = second_part + temps
            elif made := re.match(f"{re.escape(temp_then)}(?:{_GENERATED_FOLDER})", path):
                second_part = second_part + [regex + re.escape(path[made.end() :]) for regex in made_in_temp]
        kinds.append(Folder(path, cwd + second_part))
    if home:
        kinds.append(Folder(home, homes))
    return kinds

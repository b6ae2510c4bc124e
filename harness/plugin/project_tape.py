"""Make a test's tape from its marker, the flags and the settings."""

import inspect
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pytest
from msgspec.structs import replace

from harness.plugin import settings
from harness.plugin.cases import is_drilled
from harness.plugin.flags import with_flags
from harness.plugin.naming import default_name
from harness.tape import Tape
from mock_server import MockServer, Problem
from mock_server.cassette.document import MissingCassette
from mock_server.cassette.load import Source
from mock_server.catalog import check_rule_ids
from mock_server.wording import printable, suggest

Self = TypeVar("Self", bound="ProjectTape")

__tracebackhide__ = True

_OPTIONS = [name for name in inspect.signature(MockServer).parameters if name != "cassette"]
_RECORD_IT = "Record it with `--tape-record=missing`."


class ProjectTape(Tape):
    """A tape that knows the cassette folder, and the file that its test would have by default."""

    def __init__(self, folder: Path, cassette: Source | None = None, tried: Path | None = None, **options: Any) -> None:
        super().__init__(cassette, **options)
        self._folder, self._tried = folder, tried

    @property
    def problems(self) -> list[Problem]:
        if self._tried is None:
            return super().problems
        message = f"there is no cassette at {self._tried}"
        hint = f'{_RECORD_IT} Or write that file, or name another: `@pytest.mark.cassette("name.yaml")`.'
        return [replace(p, message=message, hint=hint) if p.rule == "no-cassette" else p for p in super().problems]

    def load(self: Self, cassette: Source) -> Self:
        """Add the replies of a cassette. A name is looked for in the cassette folder, then from the working one."""
        if isinstance(cassette, str | os.PathLike):
            if (self._folder / cassette).exists() or not Path(cassette).exists():
                cassette = self._folder / cassette
        return super().load(cassette)


def tape_for(item: pytest.Item, folder: Path) -> ProjectTape:
    """Raises ValueError with a message for the user."""
    marker = item.get_closest_marker("cassette")
    name, options = _arguments(marker) if marker else (None, {})
    unnamed = marker is not None and name is None
    if unnamed:
        name = default_name(item)
    file = folder / name if isinstance(name, str | os.PathLike) else None
    options = with_flags(item.config, file, {**options, "record": "none"} if is_drilled(item) else options)
    options["ignore"] = [*_entries(options.get("ignore")), *settings.ignored(item.config)]
    options["redact"] = [*_entries(options.get("redact")), *settings.redacted(item.config)]
    try:
        tape = ProjectTape(folder, file or name, **options)
    except MissingCassette as error:
        if file is None or file.exists():
            raise
        if not unnamed:
            raise ValueError(f"{error}{_nearest(file, folder)}\n{_RECORD_IT}") from None
        tape = ProjectTape(folder, tried=file, **{**options, "record": "none"})
    rules = settings.disabled_rules(item.config)
    try:
        check_rule_ids(rules)
    except ValueError as error:
        raise ValueError(f"looptape_disable: {error}") from None
    tape.disable(*rules)
    return tape


def _arguments(marker: pytest.Mark) -> tuple[Any, dict[str, Any]]:
    options = dict(marker.kwargs)
    names = [*marker.args, *([options.pop("name")] if "name" in options else [])]
    if len(names) > 1:
        raise ValueError("the `cassette` marker takes one name. Add another cassette with `tape.load(name)`.")
    for option in options:
        if option not in _OPTIONS:
            raise ValueError(f"the `cassette` marker has no option {option!r}. {suggest(option, _OPTIONS)}")
    upstream = options.get("upstream") or ""
    if not all(isinstance(url, str) for url in (upstream.values() if isinstance(upstream, Mapping) else [upstream])):
        raise ValueError("the marker's `upstream` is a URL, or a mapping from `anthropic` and `openai` to URLs")
    return names[0] if names else None, options


def _entries(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return list(given)
    return [] if given is None else [given]


def _nearest(file: Path, folder: Path) -> str:
    if file.is_relative_to(doubled := folder / folder.name) and (folder / file.relative_to(doubled)).exists():
        return f"\nDid you mean {file.relative_to(doubled).as_posix()!r}? A name starts inside the cassette folder."
    offer = suggest(file.name, sorted(other.name for other in file.parent.glob("*.y*ml")))
    return printable(f"\n{offer}") if offer else ""

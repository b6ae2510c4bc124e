"""Make a test's tape from its marker, the flags and the settings."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from looptape.harness.plugin import settings
from looptape.harness.plugin.cases import is_drilled
from looptape.harness.plugin.flags import with_flags
from looptape.harness.plugin.naming import default_name
from looptape.harness.tape import Tape, settings_of
from looptape.mock_server import MockServer
from looptape.mock_server.for_harness import MissingCassette, Source, as_entries, check_rule_ids
from looptape.mock_server.model.wording import printable, suggest

__tracebackhide__ = True

_OPTIONS = [name for name in inspect.signature(MockServer).parameters if name != "cassette"]
_RECORD_IT = "Record it with `--tape-record=missing`."


def tape_in(folder: Path, cassette: Source | None = None, **options: Any) -> Tape:
    """Return a tape that knows the project's cassette folder."""
    tape = Tape(cassette, **options)
    settings_of(tape).folder = folder
    return tape


def tape_for(item: pytest.Item, folder: Path) -> Tape:
    """Return the tape that a test asks for. Raises ValueError with a message for the user."""
    marker = item.get_closest_marker("cassette")
    name, options = _arguments(marker) if marker else (None, {})
    unnamed = marker is not None and name is None
    if unnamed:
        name = default_name(item)
    file = folder / name if isinstance(name, str | os.PathLike) else None
    options = with_flags(item.config, file, {**options, "record": "none"} if is_drilled(item) else options)
    options["ignore"] = [*as_entries(options.get("ignore")), *settings.ignored(item.config)]
    options["redact"] = [*as_entries(options.get("redact")), *settings.redacted(item.config)]
    try:
        tape = tape_in(folder, file or name, **options)
    except MissingCassette as error:
        if file is None or file.exists():
            raise
        if not unnamed:
            raise ValueError(f"{error}{_nearest(file, folder)}\n{_RECORD_IT}") from None
        tape = tape_in(folder, **{**options, "record": "none"})
        hint = f'{_RECORD_IT} Or write that file, or name another: `@pytest.mark.cassette("name.yaml")`.'
        settings_of(tape).missing_cassette = (f"there is no cassette at {file}", hint)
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


def _nearest(file: Path, folder: Path) -> str:
    if file.is_relative_to(doubled := folder / folder.name) and (folder / file.relative_to(doubled)).exists():
        return f"\nDid you mean {file.relative_to(doubled).as_posix()!r}? A name starts inside the cassette folder."
    offer = suggest(file.name, sorted(other.name for other in file.parent.glob("*.y*ml")))
    return printable(f"\n{offer}") if offer else ""

"""Make a test's tape from its marker, the flags and the settings."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from _looptape_server import MockServer
from _looptape_server.cassette.document import MissingCassette
from _looptape_server.cassette.load import Source, is_recording
from _looptape_server.model.next_steps import IN_PYTEST, IN_PYTEST_UNMARKED
from _looptape_server.model.wording import printable, suggest
from looptape.plugin import settings
from looptape.plugin.drill_cases import is_drilled
from looptape.plugin.naming import default_name
from looptape.tape import Tape

__tracebackhide__ = True

_OPTIONS = [name for name in inspect.signature(MockServer).parameters if name != "cassette"]
_RECORD_IT = f"Record it with {IN_PYTEST.record_missing}, or draft it with `--tape-draft`, which needs no key."


def tape_in(folder: Path, cassette: Source | None = None, **options: Any) -> Tape:
    """Return a tape that knows the project's cassette folder, and whose hints name pytest's flags."""
    tape = Tape(cassette, **options)
    tape.plugin.folder = folder
    tape.core.word_hints(IN_PYTEST if isinstance(cassette, Path) else IN_PYTEST_UNMARKED)
    return tape


def may_record(item: pytest.Item) -> bool:
    """True if a flag or the test's marker asks for its cassette to be written."""
    marker = item.get_closest_marker("cassette")
    if marker is None or marker.kwargs.get("record") == "none" or is_drilled(item):
        return False
    return "record" in marker.kwargs or _flag_mode(item.config) not in (None, "none")


def tape_for(item: pytest.Item, folder: Path, *, replay_only: bool = False) -> Tape:
    """Return the tape that a test asks for. Raises ValueError with a message for the user."""
    name, options = _marker_arguments(item.get_closest_marker("cassette"))
    file = cassette_file(item, folder)

    if replay_only or is_drilled(item):
        options["record"] = "none"
    options |= _flag_options(item.config, file, options.get("record"))
    options = settings.with_settings(options, item.config)

    try:
        tape = tape_in(folder, file or name, **options)
    except MissingCassette as error:
        if file is None or file.exists():
            raise
        if name is not None:
            raise ValueError(f"{error}{_did_you_mean(file, folder)}\n{_RECORD_IT}") from None
        tape = tape_in(folder, **{**options, "record": "none"})
        hint = f'{_RECORD_IT} Or write that file, or name another: `@pytest.mark.cassette("name.yaml")`.'
        tape.plugin.missing_cassette = (f"there is no cassette at {file}", hint)
    return tape


def empty_tape_for(item: pytest.Item, folder: Path) -> Tape:
    """Return a tape that has a test's options, and no cassette. Raises ValueError with a message for the user."""
    _, options = _marker_arguments(item.get_closest_marker("cassette"))
    return tape_in(folder, **settings.with_settings(options | {"record": "none"}, item.config))


def cassette_file(item: pytest.Item, folder: Path) -> Path | None:
    """Return the file that a test's marker stands for, if it has one. Raises ValueError for a bad marker."""
    marker = item.get_closest_marker("cassette")
    name, _ = _marker_arguments(marker)
    if marker is not None and name is None:
        name = default_name(item)
    return folder / name if isinstance(name, str | os.PathLike) else None


def _marker_arguments(marker: pytest.Mark | None) -> tuple[Any, dict[str, Any]]:
    """Check a `cassette` marker, and return its cassette, if it names one, and its options."""
    if marker is None:
        return None, {}
    options = dict(marker.kwargs)
    names = list(marker.args)
    if "name" in options:
        names.append(options.pop("name"))
    if len(names) > 1:
        raise ValueError("the `cassette` marker takes one name. Add another cassette with `tape.load(name)`.")
    for option in options:
        if option not in _OPTIONS:
            raise ValueError(f"the `cassette` marker has no option {option!r}. {suggest(option, _OPTIONS)}")
    upstream = options.get("upstream") or ""
    urls = upstream.values() if isinstance(upstream, Mapping) else [upstream]
    if not all(isinstance(url, str) for url in urls):
        raise ValueError("the marker's `upstream` is a URL, or a mapping from `anthropic` and `openai` to URLs")
    if not names:
        return None, options
    return names[0], options


def _flag_options(config: pytest.Config, file: Path | None, marker_mode: object) -> dict[str, str]:
    """Return the options that the flags set for one cassette. They outrank a marker's, except its `record="none"`."""
    options = {}
    if upstream := config.getoption("tape_upstream"):
        options["upstream"] = upstream
    mode = _flag_mode(config)
    if mode and marker_mode != "none":
        options["record"] = mode if _may_write(file, mode) else "none"
    return options


def _flag_mode(config: pytest.Config) -> str | None:
    if config.getoption("tape_accept"):
        return "accept"
    if config.getoption("tape_learn"):
        return "learn"
    mode: str | None = config.getoption("tape_record")
    return mode


def _may_write(file: Path | None, mode: str) -> bool:
    """True if a flag's record mode applies to this file. A hand-written cassette is never overwritten."""
    if file is None:
        return False
    if file.exists():
        return is_recording(file)
    return mode not in ("accept", "learn")


def _did_you_mean(file: Path, folder: Path) -> str:
    """Return a line, with its leading newline, that suggests a name for a missing cassette. It may be empty."""
    doubled = folder / folder.name
    if file.is_relative_to(doubled):
        name = file.relative_to(doubled)
        if (folder / name).exists():
            return f"\nDid you mean {name.as_posix()!r}? A name starts inside the cassette folder."
    if suggestion := suggest(file.name, sorted(other.name for other in file.parent.glob("*.y*ml"))):
        return printable(f"\n{suggestion}")
    return ""

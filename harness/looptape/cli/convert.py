"""`looptape import`: make a cassette of a trace, a log, a session file or a vcrpy cassette."""

from pathlib import Path

import click

from looptape.cli.outputs import contents
from looptape.cli.terminal import UNUSABLE, fail, failing_on_bad_cassette, say


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path), metavar="FILE")
@click.option(
    "--output",
    "-o",
    "target",
    type=click.Path(path_type=Path),
    required=True,
    metavar="CASSETTE",
    help="The cassette to write. For a folder, the folder to write to.",
)
@click.option(
    "--conversation",
    "conversations",
    multiple=True,
    metavar="N",
    help="The conversation to take from a file that has several, by its number or id. May be repeated.",
)
@click.option("--force", is_flag=True, help="Replace cassettes that exist.")
def convert(source: Path, target: Path, conversations: tuple[str, ...], force: bool) -> None:
    """Make a cassette of a trace, a log or a vcrpy cassette, with no network.

    A list of messages, a request body, OpenTelemetry spans as OTLP JSON, or a session file of Claude Code or Codex
    becomes a script of the model's replies. A vcrpy cassette, or each one under a folder, becomes a recording.
    Secrets are scrubbed, and whatever is left out is named.
    """
    if source.is_dir():
        if conversations:
            fail(f"--conversation picks from one file, and {source} is a folder. Name a file in it.")
        _convert_folder(source, target, force)
        return
    _check_target(target, force)
    with failing_on_bad_cassette():
        _convert_file(source, target, conversations)


def _convert_file(source: Path, target: Path, conversations: tuple[str, ...]) -> None:
    from _looptape_server.importing.convert import script_from
    from _looptape_server.importing.files import read_source
    from _looptape_server.model.wording import count

    data = read_source(source)
    script = script_from(source, data, conversations)
    if script is None:
        if conversations:
            fail(f"{source} is a vcrpy cassette, which is converted whole. Drop --conversation.")
        _convert_vcr(source, target, data)
        return
    if target.exists() and target.samefile(source):
        fail(f"{target} is the file to import, and a script keeps only part of it. Choose another name.")
    script.save(target)
    say(f"Saved {count(script.replies, 'reply', 'replies')} to {target}.")
    for note in script.notes:
        say(note)


def _convert_folder(source: Path, target: Path, force: bool) -> None:
    """Convert each cassette to the same place under `target`. One that is broken does not stop the rest."""
    from _looptape_server import CassetteError
    from _looptape_server.importing.vcr_import import NothingToImport
    from _looptape_server.model.wording import count

    if target.is_file():
        fail(f"{source} is a folder, so --output must be one too, and {target} is a file.")
    sources = _sources_by_target(source, target)
    for file in sources:
        _check_target(file, force)
    converted = 0
    broken = 0
    for new, old in sources.items():
        try:
            _convert_vcr(old, new)
            converted += 1
        except NothingToImport as error:
            say(f"Skipped: {error}")
        except CassetteError as error:
            say(str(error), style="red", stderr=True)
            broken += 1
    say(f"Converted {converted} of {count(len(sources), 'file')}.")
    if broken or not converted:
        raise SystemExit(UNUSABLE)


def _sources_by_target(source: Path, target: Path) -> dict[Path, Path]:
    """Return the YAML and JSON files under `source`, by the file that each becomes. Earlier output is left out."""
    output = target.resolve()
    holds_output = source.resolve() in output.parents
    sources: dict[Path, Path] = {}
    for old in sorted(source.rglob("*")):
        if old.suffix not in (".yaml", ".yml", ".json") or old.is_dir():
            continue
        if holds_output and old.resolve().is_relative_to(output):
            continue
        new = target / old.relative_to(source)
        if new.suffix == ".json":
            new = new.with_suffix(".yaml")
        if new in sources:
            fail(f"{sources[new]} and {old} would both be saved to {new}. Rename one of them.")
        sources[new] = old
    if not sources:
        fail(f"there is no *.yaml, *.yml or *.json file under {source.absolute()}")
    return sources


def _check_target(target: Path, force: bool) -> None:
    if target.is_dir():
        fail(f"cannot save to {target}: it is a folder. Name a file.")
    if not force and target.exists():
        fail(f"{target} exists. Choose another name, or pass --force to replace it.")


def _convert_vcr(source: Path, target: Path, data: bytes | None = None) -> None:
    from _looptape_server.importing.vcr_import import import_vcr
    from _looptape_server.model.wording import count

    found = import_vcr(source, target, data)
    say(f"Saved {contents(found['calls'], found['exchanges'])} to {target}.")
    if found["skipped"]:
        say(f"Left out {count(found['skipped'], 'request')} to other services.")

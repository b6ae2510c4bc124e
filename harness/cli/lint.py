"""`looptape lint`: check cassettes for format errors and secrets."""

from pathlib import Path

import click

from harness.cli.failure import ERRORS, UNUSABLE, fail
from harness.cli.terminal import say


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH...")
def lint(paths: tuple[Path, ...]) -> None:
    """Check cassettes for format errors and secrets.

    A PATH is a cassette, or a folder to search for *.yaml and *.yml. Exits with 2 on a format error, and otherwise
    with 1 on a secret.
    """
    from harness.cli.leaks import find_leaks
    from mock_server.cassette.document import CassetteError, parse_document, read_bytes
    from mock_server.cassette.load import from_document
    from mock_server.cassette.secrets import REDACTED, Scrubber
    from mock_server.wording import count

    files = list(dict.fromkeys(file for path in paths for file in _cassettes(path)))
    broken = secrets = 0
    for file in files:
        try:
            data = read_bytes(file)
            document = parse_document(data, str(file), file)
            cassette = from_document(document)
        except CassetteError as error:
            broken += 1
            say(Scrubber().text(str(error)), style="red", stderr=True)
            continue
        for line, kind in find_leaks(data, document, cassette.redact):
            secrets += 1
            say(f"{file}:{line}: holds {kind}. Replace it with {REDACTED}, in quotes.", style="red")
    found = [count(number, what) for number, what in ((broken, "format error"), (secrets, "secret")) if number]
    say(f"{count(len(files), 'cassette')}: {', '.join(found) or 'no format errors, no secrets'}.")
    raise SystemExit(UNUSABLE if broken else ERRORS if secrets else 0)


def _cassettes(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if file.suffix in (".yaml", ".yml") and not file.is_dir())
    return files or fail(f"there is no *.yaml or *.yml file under {path.absolute()}")

"""`looptape lint`: check cassettes for format errors and secrets."""

from pathlib import Path

import click

from looptape.cli.terminal import ERRORS, UNUSABLE, fail, say


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH...")
def lint(paths: tuple[Path, ...]) -> None:
    """Check cassettes for format errors and secrets.

    A PATH is a cassette, or a folder to search for *.yaml and *.yml. Exits with 2 on a format error, and otherwise
    with 1 on a secret.
    """
    from _looptape_server import CassetteError
    from _looptape_server.cassette.leaks import IN_ATTACHMENT, lint_cassette
    from _looptape_server.model.wording import count
    from _looptape_server.redaction.messages import without_secrets
    from _looptape_server.redaction.spans import REDACTED

    files = list(dict.fromkeys(file for path in paths for file in _cassettes(path)))
    format_errors = 0
    secrets = 0
    for file in files:
        try:
            leaks = lint_cassette(file)
        except CassetteError as error:
            format_errors += 1
            say(str(error), style="red", stderr=True)
            continue
        shown = file.with_name(without_secrets(file.name))
        if shown != file:
            secrets += 1
            say(f"{shown}: its name holds a secret. Delete it, and record it again.", style="red")
        for line, kind in leaks:
            secrets += 1
            step = "Record it again" if kind.endswith(IN_ATTACHMENT) else f"Replace it with {REDACTED}, in quotes"
            say(f"{shown}:{line}: holds {kind}. {step}.", style="red")

    found = []
    if format_errors:
        found.append(count(format_errors, "format error"))
    if secrets:
        found.append(count(secrets, "secret"))
    say(f"{count(len(files), 'cassette')}: {', '.join(found) or 'no format errors, no secrets'}.")
    if format_errors:
        raise SystemExit(UNUSABLE)
    raise SystemExit(ERRORS if secrets else 0)


def _cassettes(path: Path) -> list[Path]:
    """Return the YAML files under a folder, or else the path itself."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if file.suffix in (".yaml", ".yml") and not file.is_dir())
    if not files:
        fail(f"there is no *.yaml or *.yml file under {path.absolute()}")
    return files

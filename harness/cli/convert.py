"""`looptape import`: convert a vcrpy cassette."""

from pathlib import Path

import click

from looptape.harness.cli.output_cassette import contents
from looptape.harness.cli.terminal import fail, failing_on_bad_cassette, say


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path), metavar="VCR_CASSETTE")
@click.option(
    "--output",
    "-o",
    "target",
    type=click.Path(path_type=Path, dir_okay=False),
    required=True,
    metavar="CASSETTE",
    help="The cassette to write.",
)
@click.option("--force", is_flag=True, help="Replace CASSETTE if it exists.")
def convert(source: Path, target: Path, force: bool) -> None:
    """Convert a vcrpy cassette, with no network.

    Secrets are scrubbed, and requests to other services are left out.
    """
    from looptape.mock_server.for_harness import import_vcr
    from looptape.mock_server.model.wording import count

    if not force and target.exists():
        fail(f"{target} exists. Choose another name, or pass --force to replace it.")
    with failing_on_bad_cassette():
        found = import_vcr(source, target)
    say(f"Saved {contents(found['calls'], found['exchanges'])} to {target}.")
    if found["skipped"]:
        say(f"Left out {count(found['skipped'], 'request')} to other services.")

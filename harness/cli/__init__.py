"""The `looptape` command. Each subcommand is a module, and imports what is slow to import only when it runs."""

import click

from looptape.harness.cli import convert, demo, drill, lint, record, run, serve, show


@click.group(
    commands=[convert.convert, demo.demo, drill.drill, lint.lint, record.record, run.run, serve.serve, show.show],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="looptape", message="looptape %(version)s")
def main() -> None:
    """Test tool loops through the real Anthropic and OpenAI SDKs, with no key and no network."""

"""The `looptape` command. Each subcommand has a module of its name, except that `import` is in `convert`.

Those modules load on every start, so they import what is slow, such as the server, only when they run. The rest:

- `terminal` prints, and exits with a message.
- `shared_options` has the options that several commands take.
- `child` starts the user's program, and `session` runs it once against a cassette, for `run` and `record`.
- `draft_session` and `drill_session` do the work of `draft` and `drill`, and `drill_page` writes a drill's report.
- `outputs` writes reports and pages, and tells the user what a recording saved.
- `listing` is the text of `show`, and `demo_loops` has the loops of `demo`.
"""

import click

from looptape.cli import compare, convert, demo, draft, drill, lint, record, rules, run, serve, show


@click.group(
    commands=[
        compare.compare,
        convert.convert,
        demo.demo,
        draft.draft,
        drill.drill,
        lint.lint,
        record.record,
        rules.rules,
        run.run,
        serve.serve,
        show.show,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="looptape", message="looptape %(version)s")
def main() -> None:
    """Test tool loops through the providers' real SDKs, with no key and no network."""

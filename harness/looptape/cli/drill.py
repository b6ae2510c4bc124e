"""`looptape drill`: find the holes in any program's tool loop."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from looptape.cli.outputs import check_output
from looptape.cli.shared_options import server_options

_DEEP_ONLY = ("seed", "runs", "jobs", "save", "report")
_NOT_REPEATED = ("only", "skip", "deep", "as_json", "redact", "prices", *_DEEP_ONLY)


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--only", multiple=True, metavar="NAME", help="Run this drill and no others. May be repeated.")
@click.option("--skip", multiple=True, metavar="NAME", help="Leave this drill out. May be repeated.")
@click.option("--deep", is_flag=True, help="Run every drill at every place, and judge the output too.")
@click.option("--seed", type=int, default=0, metavar="N", help="With --deep: the seed of the combinations.")
@click.option("--runs", type=click.IntRange(0, 10_000), metavar="N", help="With --deep: how many combinations.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="With --deep: how many runs at once.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="With --deep: write each finding as a cassette.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, readable=False, writable=True, path_type=Path),
    metavar="FILE.html",
    help="With --deep: write the inspector's page of the findings and of every case.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="End a run that takes longer.",
)
@click.option("--cold", is_flag=True, help="Start a new interpreter for each run of a Python command.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
@server_options()
@click.pass_context
def drill(context: click.Context, /, deep: bool, **options: Any) -> None:
    """Run COMMAND against variants of a CASSETTE that it passes.

    The command's real tools run, many times. Exits 1 if the plain cassette or any drill fails.
    """
    from looptape.cli.drill_session import run_deep_drills, run_drills

    if deep:
        if options["report"]:
            check_output("--report", options["report"], options["cassette"])
        raise SystemExit(run_deep_drills(flags=_flags_to_repeat(context), **options))
    for name in _DEEP_ONLY:
        if _is_given(context, name):
            raise click.UsageError(f"--{name} needs --deep")
        del options[name]
    raise SystemExit(run_drills(**options))


def _is_given(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) is ParameterSource.COMMANDLINE


def _flags_to_repeat(context: click.Context) -> list[str]:
    """Return the given flags that bear on how a case runs, for the line that reruns one."""
    words = []
    for flag in context.command.params:
        name = str(flag.name)
        if not isinstance(flag, click.Option) or name in _NOT_REPEATED or not _is_given(context, name):
            continue
        value = context.params[name]
        if flag.is_flag:
            words.append(flag.opts[0])
        else:
            words += [f"{flag.opts[0]}={one}" for one in (value if flag.multiple else [value])]
    return words

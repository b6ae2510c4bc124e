"""`looptape drill`: find the holes in any program's tool loop."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from looptape.cli.outputs import check_output
from looptape.cli.shared_options import join_words, server_options, session_options, split_words

_REPEATED = ("texts", "service", "reset", "tool", "deadline", "timeout", "cold")
_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_SECONDS = click.FloatRange(0, 86_400, min_open=True)


def _parse_tools(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[list[str]]:
    tools = []
    for value in values:
        if not (match := re.fullmatch(r"([^=]+)=([\w.]+):(?:\w+\.)*(\w+)", value)):
            raise click.BadParameter(
                f"expected NAME=MODULE:FUNCTION, such as refund=shop.tools:pay_back, not {value!r}"
            )
        tools.append([match[1], match[3], match[2]])
    return tools


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--only", multiple=True, metavar="NAME", help="Run only this drill, case, or cases joined by +. May be repeated."
)
@click.option("--skip", multiple=True, metavar="NAME", help="Leave this out, also from combinations. May be repeated.")
@click.option("--deep", is_flag=True, help="Run every drill at every place, and random combinations.")
@click.option("--seed", type=int, default=0, metavar="N", help="The seed of the combinations.")
@click.option("--runs", type=click.IntRange(0, 10_000), metavar="N", help="How many random combinations.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="How many runs at once.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Write each finding there, and run those that are there first.",
)
@click.option(
    "--report",
    type=_FILE,
    metavar="FILE.html",
    help="Write the inspector's page of the findings and of every case.",
)
@click.option(
    "--timeout",
    type=_SECONDS,
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="End a run that goes this long without a call or a tool.",
)
@click.option("--deadline", type=_SECONDS, metavar="SECONDS", help="Your promise that a turn ends within this time.")
@click.option(
    "--fail-on",
    type=click.Choice(["failed", "weak"]),
    default="failed",
    show_default=True,
    help="The least finding that fails the run.",
)
@click.option("--baseline", type=_FILE, metavar="FILE", help="Findings in this file are known, and do not fail.")
@click.option("--update-baseline", is_flag=True, help="Write today's findings to the baseline, and exit 0.")
@click.option(
    "--tool",
    multiple=True,
    metavar="NAME=MODULE:FUNCTION",
    callback=_parse_tools,
    help="The function behind a tool, where it has another name. May be repeated.",
)
@click.option("--reset", metavar="COMMAND", callback=split_words, help="Run this before each case, to clear state.")
@session_options
@click.option("--cold", is_flag=True, help="Start a new interpreter for each run of a Python command.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
@server_options()
@click.pass_context
def drill(context: click.Context, /, **given: Any) -> None:
    """Run COMMAND, which passes CASSETTE, while its provider, its tools and its users misbehave.

    The command's real tools run, many times. Exits 1 if the plain cassette or any drill fails.
    """
    from looptape.cli.drill_session import Drilling, run_drills

    if given["update_baseline"] and not given["baseline"]:
        raise click.UsageError("--update-baseline needs --baseline FILE")
    if given["reset"] and given["jobs"] > 1:
        raise click.UsageError("--reset would clear the state of the runs that --jobs has under way. Give only one.")
    for flag in ("report", "baseline"):
        if given[flag]:
            check_output(f"--{flag}", given[flag], given["cassette"])
    own = {name: given.pop(name) for name in Drilling.__struct_fields__ if name in given}
    raise SystemExit(run_drills(Drilling(**own, flags=_flags_to_repeat(context, given), server_options=given)))


def _flags_to_repeat(context: click.Context, server_options: Collection[str]) -> list[str]:
    """Return the given flags that bear on how a case runs, for the line that reruns one."""
    names = {*_REPEATED, *server_options} - {"redact", "prices"}
    words = []
    for flag in context.command.params:
        name = str(flag.name)
        if name not in names or context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if name == "tool":
            values = [f"{tool}={module}:{function}" for tool, function, module in value]
        elif name in ("service", "reset"):
            values = [join_words(value)]
        else:
            values = value if flag.multiple else [value]
        words += [flag.opts[0] if isinstance(one, bool) else f"{flag.opts[0]}={one}" for one in values]
    return words

"""`looptape compare`: what changed between two files of `pytest --tape-usage`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from looptape.cli.terminal import ERRORS, fail, say

if TYPE_CHECKING:
    from looptape.report.usage_file import Spending


def _percentage(context: click.Context, parameter: click.Parameter, written: str | None) -> float | None:
    if written is None:
        return None
    if not re.fullmatch(r"\d+(\.\d+)?%", written):
        raise click.BadParameter(f"expected a percentage with its sign, such as 10%, not {written!r}")
    return float(written.removesuffix("%"))


@click.command()
@click.argument("old", metavar="OLD.json")
@click.argument("new", metavar="NEW.json")
@click.option(
    "--max-increase",
    metavar="N%",
    callback=_percentage,
    help="Exit 1 if the cost of any test rose by more than this, or is not known.",
)
def compare(old: str, new: str, max_increase: float | None) -> None:
    """Compare two files of `pytest --tape-usage`, as a Markdown table."""
    from looptape.report.usage_changes import changes, failures, markdown

    tests = changes(_read(old), _read(new))
    say(markdown(tests, max_increase))
    if max_increase is not None and failures(tests, max_increase):
        raise SystemExit(ERRORS)


def _read(name: str) -> dict[str, Spending]:
    from looptape.report.usage_file import decode_usage

    try:
        return decode_usage(Path(name).read_bytes())
    except OSError as error:
        fail(f"cannot read {name}: {error.strerror}")
    except ValueError as error:
        fail(f"{name} is not a file that `pytest --tape-usage` wrote: {error}")

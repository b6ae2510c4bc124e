"""The command lines of the reference pages."""

import re
import shlex

import click

from looptape.cli import main
from tests import ROOT
from tests.support.cli import looptape
from tests.support.docs import PAGES, blocks

COMMAND_LINE = re.compile(r"^(?:\$ )?looptape ([a-z].*)", re.M)


def test_every_command_line_has_a_command_and_options_that_exist():
    lines = [line for page in PAGES for *_, body in blocks(page) for line in COMMAND_LINE.findall(body)]
    assert len(lines) > 20
    for line in lines:
        name, *arguments = shlex.split(line)
        command = main.commands[name]
        command.make_parser(click.Context(command)).parse_args(arguments)


def test_show_prints_what_the_manual_shows():
    [sample] = [body for *_, body in blocks("docs/command.md") if body.startswith("$ looptape show")]
    command, _, shown = sample.partition("\n")
    assert looptape("show", str(ROOT / command.split()[-1])).stdout.startswith(shown)

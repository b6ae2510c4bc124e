"""Colour in the command's output."""

import sys

import pytest

from looptape.cli.terminal import say


@pytest.mark.parametrize(
    ("style", "is_terminal", "no_color", "printed"),
    [
        ("bold green", True, "", "\x1b[32m\x1b[1mHi\x1b[0m\n"),
        ("dim", True, "", "\x1b[2mHi\x1b[0m\n"),
        ("red", True, "1", "Hi\n"),
        ("red", False, "", "Hi\n"),
    ],
)
def test_only_a_terminal_gets_colour(capsys, monkeypatch, style, is_terminal, no_color, printed):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    say("Hi", style=style)
    assert capsys.readouterr().out == printed

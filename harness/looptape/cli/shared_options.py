"""The options that `draft`, `run`, `drill`, `serve` and `record` share."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

from looptape.options import OPTIONS, Option, rule_ids

Command = TypeVar("Command", bound=Callable[..., Any])


def server_options(*, replays: bool = True) -> Callable[[Command], Command]:
    """Return a decorator that gives a command `allow`, and `MockServer`'s options under their own names.

    `--play` and `--match` are only for a command that `replays`.
    """
    flags = [
        click.option(
            "--allow",
            metavar="RULE",
            multiple=True,
            callback=_reading(_allowed_rules),
            help="Rules whose problems do not count. The client is still refused. May be repeated.",
        ),
        *map(_flag, OPTIONS),
    ]
    if replays:
        flags += [
            click.option(
                "--play",
                type=click.Choice(["once", "repeat", "per-conversation", "per-turn"]),
                help="Replaces the cassette's `play`. With neither, `serve` repeats and the others play once.",
            ),
            click.option("--match", type=click.Choice(["request", "order"]), help="Replaces the cassette's `match`."),
        ]

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def _flag(option: Option) -> Callable[[Command], Command]:
    return click.option(
        f"--{option.name.replace('_', '-')}",
        is_flag=option.type == "bool",
        multiple=option.is_list,
        metavar=option.metavar,
        callback=_reading(option.read, option.default),
        help=f"{option.help} May be repeated." if option.is_list else option.help,
    )


def _reading(read: Callable[[Any], Any], default: Any = None) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Return a callback that reads a flag's value, if it was given, and makes a usage error of a bad one."""

    def callback(context: click.Context, parameter: click.Parameter, written: Any) -> Any:
        if written is None:
            return default
        if written in (False, ()):
            return written
        try:
            return read(written)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _allowed_rules(entries: Iterable[str]) -> list[str]:
    from _looptape_server.providers.registry import check_rule_ids

    rules = rule_ids(entries)
    check_rule_ids(rules)
    return rules


def split_words(context: click.Context, parameter: click.Parameter, line: str | None) -> list[str]:
    """Split a command into words, as a shell would."""
    try:
        return shlex.split(line or "")
    except ValueError as error:
        raise click.BadParameter(f"{str(error).lower()}.") from None


def join_words(words: Sequence[str]) -> str:
    """Undo `split_words`. Braces need no quotes there, so a placeholder gets none."""
    return " ".join(word if re.fullmatch(r"[\w@%+=:,./{}-]+", word) else shlex.quote(word) for word in words)


def session_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how a program is spoken to."""
    say = click.option(
        "--say",
        "texts",
        multiple=True,
        metavar="TEXT",
        help="A user's turn: a line on stdin, or `{text}` in the command. May be repeated.",
    )
    service = click.option(
        "--service",
        metavar="COMMAND",
        callback=split_words,
        help="A long-running program that listens on `{port}`. The command after `--` is its client.",
    )
    return say(service(command))

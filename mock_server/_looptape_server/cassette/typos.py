"""Guess which typo is behind YAML that does not parse, or that parses as something other than was meant."""

import re

import yaml

from _looptape_server.wire.json_values import JsonPath

NO_BREAK_SPACE = (
    "There is a no-break space, or another that YAML does not count as one, here or on the line before. "
    "Text from a web page has them. Type a plain one."
)
ODD_SPACE = re.compile(r"[\xa0\u1680\u180e\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]")
"""Looks like a space, or like nothing, but is a letter to YAML."""
ODD_SPACE_AFTER_A_KEY = re.compile(rf"([a-z_][\w-]*):{ODD_SPACE.pattern}")
NUMBER_AFTER_A_HASH = re.compile(r" #\d")
"""After text without quotes, ` #481` would vanish as a comment."""
VALUE_AFTER_A_HASH = re.compile(r"[ \t]+#(\d|(?!TODO|FIXME)\w[\w-]*[ \t]*(?![^\r\n]))")
"""Where there is no other value, so would `#481` or one word such as `#general`."""

_ODD_SPACE_AFTER_A_DASH = re.compile(f"-{ODD_SPACE.pattern}")
_TEXT_KEYS = ("text", "thinking", "refusal", "message", "user", "system", "tool_result", "regex")


def is_in_data(at: JsonPath) -> bool:
    """True inside a value that may be any JSON, so that no later check would notice a slip."""
    return "json" in at or any(key in at[:-1] for key in ("input", "details")) or "content" in at[:-2]


def key_has_odd_space(key: str) -> bool:
    """True if an unquoted key starts or ends with an odd space, or has run into the dash or the key before it."""
    if key.isascii():
        return False
    return any(map(ODD_SPACE.match, (key[0], key[-1]))) or _is_run_together(key)


def value_has_odd_space(text: str, at: JsonPath, *, starts_line: bool) -> bool:
    """True if unquoted text would have been a list or a mapping, had its first space been a plain one.

    After a key on the same line, or under one that takes text, it is taken for prose.
    """
    if starts_line and not (at and at[-1] in _TEXT_KEYS):
        return _is_run_together(text)
    is_list_member = bool(at) and isinstance(at[-1], int)
    return is_list_member and is_in_data(at) and ODD_SPACE_AFTER_A_KEY.match(text) is not None


def _is_run_together(text: str) -> bool:
    return bool(_ODD_SPACE_AFTER_A_DASH.match(text) or ODD_SPACE_AFTER_A_KEY.match(text))


def explain(error: yaml.MarkedYAMLError | yaml.reader.ReaderError, data: bytes) -> tuple[int, str]:
    """Return the line of a YAML error, counted from 1, and a message that says how to mend it."""
    if isinstance(error, yaml.reader.ReaderError):
        advice = "Save the file as UTF-8 text."
        if "control" in error.reason and b"\0" not in data:
            advice = f'Remove it, or write it as "\\x{error.character:02x}", in double quotes.'
        return data.count(b"\n", 0, error.position) + 1, f"{error.reason}. {advice}"
    unclosed = None
    if "end of stream" in str(error.problem) or "flow" in str(error.context):
        unclosed = error.context_mark
    mark = unclosed or error.problem_mark
    line = mark.line if mark else 0
    text = b"".join(data.splitlines()[line : line + 1]).replace(b"\0", b"")
    indentation = text.removesuffix(text.lstrip(b" \t-"))
    if b"\t" in indentation:
        advice = "Indent with spaces: YAML allows no tabs there."
    elif text.lstrip().startswith(b"```"):
        advice = "Remove the Markdown fence, at the start and at the end."
    elif ODD_SPACE.search(b"".join(data.splitlines()[max(0, line - 1) : line + 1]).decode("utf-8-sig", "replace")):
        advice = NO_BREAK_SPACE
    elif error.context == "while parsing a quoted scalar":
        advice = "In double quotes, a backslash starts an escape. Use single quotes, and type an emoji as it is."
    elif re.search(rb"[:-] '.*\w'\w", text):
        advice = "Text that has an apostrophe needs double quotes."
    elif unclosed:
        advice = "Close the quote or bracket, or put the whole text in quotes."
    else:
        advice = "Check the indentation, and put text in quotes if it has `: ` or starts with a symbol."
    return line + 1, f"not valid YAML: {error.problem}. {advice}"

"""Guess which typo is behind YAML that does not parse, or that parses as something other than was meant."""

import re

import yaml

NO_BREAK_SPACE = "There is a no-break space here or on the line before, as text from a web page has. Type a plain one."
NUMBER_AFTER_A_HASH = re.compile(r" #\d")
"""After text without quotes, ` #481` would vanish as a comment."""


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
    elif b"\xc2\xa0" in b"".join(data.splitlines()[max(0, line - 1) : line + 1]):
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

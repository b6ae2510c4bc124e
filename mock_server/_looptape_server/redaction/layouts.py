"""Find the values that stand beside a credential's label in text, however the two are laid out.

A layout only says which value belongs to which label, and `labels` judges them. The time is linear: what follows a
label is read up to a bound, and each group, table and record is read once.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from _looptape_server.redaction.labels import (
    CLUES,
    LONGEST_LABEL,
    Label,
    label_in_group,
    label_in_record,
    label_of,
    opens_group,
    secret_start,
)
from _looptape_server.redaction.patterns import Span
from _looptape_server.redaction.spans import Rewritten

_MOST_LAYERS = 4
_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,30}m|\\(?:u[0-9a-fA-F]{4}|[nrt\"'\\/])")
_COLOUR = re.compile(r"\[[0-9;]{1,30}m")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REST_OF_NAME = re.compile(r"[A-Za-z0-9_-]*(?:\.[A-Za-z0-9_-]+)*")
_WORD_BEFORE = re.compile(r"[A-Za-z]{1,20} \Z")
_QUOTED = (
    r"""[bru]?(?:"(?P<double>[^"\\\n]*(?:\\.[^"\\\n]*){0,30})"|"""
    r"""'(?P<single>[^'\\\n]*(?:\\.[^'\\\n]*){0,30})'|`(?P<tick>[^`\n]{0,400})`)"""
)
# A value without quotes ends before the next pair of a query, a connection string or a list.
_NEXT_PAIR = r"[&;,][A-Za-z_][A-Za-z_ .-]{0,30}[=:]|</|&amp;"
_BARE = rf"""(?P<bare>(?![\[{{])(?:[A-Za-z0-9+/_-]+|(?!{_NEXT_PAIR})[^\s"'`\\\x1b]){{1,60}})"""
_VALUE = re.compile(rf"{_QUOTED}|(?i:(?:bearer|basic|token) )?{_BARE}")
_GAP = r"[ \t]{0,100}"
_CLOSE = r"""["'`]?\]?\*{0,2}"""
_ASSIGNS = re.compile(
    rf"{_CLOSE}(?:(?:: ?| )[A-Za-z][\w\[\]|]{{1,30}}(?= = )| \(\w{{1,20}}\))?"
    rf"{_GAP}(?:=>|[:?]=|=(?!=)|:(?!:)(?:\*\*)?|->|→|>){_GAP}"
    r"(?:[|>]-?\r?\n[ \t]{1,100}|(?:SecretStr|Secret)\("
    r"""|\r?\n[ \t]{1,100}(?=[\w+/=.-]{1,400}(?:[\r\n"]|\Z)))?"""
)
_NEXT_CELL = re.compile(
    rf"{_CLOSE}(?:{_GAP}[|│]{_GAP}|(?:\t|  ){_GAP}|</\w{{1,20}}>\s{{0,40}}<(?i:td|value|string)>| is:? |,(?=\w))"
)
_NEXT_ITEM = re.compile(r"""["'],\s{0,100}(?=[bru]?["'])|\r?\n[ \t]{0,100}- """)
_NEXT_WORD = re.compile(r" (?:\\\r?\n[ \t]{0,100})?(?!-)")
_STARTS_PAIR = re.compile(r"""(?:[\[(]\s{0,40}[bru]?["']|- - )\Z""")
_IS_A_VALUE = re.compile(r"""[:=]\s{0,40}["']?[\w/ ]{0,100}\Z""")
_MEMBER = re.compile(
    rf"""["']?(?<![\w.-])(?P<key>[\w.-]{{1,100}})["']?{_GAP}(?:=>|[:=]){_GAP}"""
    rf"""(?:{_QUOTED}|(?P<bare>[^\s"'`\\,{{}}\[\]()][^\s"'`\\]{{0,400}}))"""
)
_ITEM = re.compile(
    rf"""(?:["']?(?<![\w.-])(?P<key>[\w.-]{{1,100}})["']?{_GAP}(?:=>|[:=]){_GAP})?(?:{_QUOTED}|{_BARE})"""
)
_OPENS_GROUP = re.compile(rf"""["']?{_GAP}(?:=>|[:=])?{_GAP}(?:dict)?(?P<bracket>[{{\[(])|["']?:[ \t]*\r?\n|\]\r?\n""")
_STARTS_LINE = re.compile(r"""(?:^[ \t-]*|["'])\Z""")
_BRACKET = re.compile(r""""(?:[^"\\\n]|\\.){0,4000}"|'[^'\n]{0,4000}'|[\[\]{}()]""")
_LINE = re.compile(r"([ \t]*)([^\n]*)\n?")
_DIVIDERS = tuple(map(re.compile, (r"[|│]", r"\t", r",", r" {2,}")))
_HEADING = re.compile(r"""[\s"*]*[A-Za-z_ -]{0,40}[\s"*]*""")
_LONGEST_ROW = 2000


class _Value(NamedTuple):
    start: int
    text: str
    is_quoted: bool


class _Name(NamedTuple):
    start: int
    end: int
    text: str
    label: Label


_Labelled = Iterator[tuple[Label, _Value]]


def labelled_secrets(text: str, layers: int = _MOST_LAYERS) -> list[Span]:
    """Find the labelled secrets in a text, also under several layers of escapes, as in JSON inside JSON."""
    names = list(_names(text))
    if not names and not _COLOUR.search(text):  # A colour's code ends in a letter, which hides the name after it.
        return []
    spans = []
    for label, value in _labelled_values(text, names):
        start = secret_start(label, value.text, is_quoted=value.is_quoted)
        if start is not None:
            spans.append((value.start + start, value.start + len(value.text), label.kind))
    if layers > 1 and ("\\" in text or "\x1b" in text):
        plain = Rewritten(text, [(*found.span(), _unescaped(found[0])) for found in _ESCAPE.finditer(text)])
        if plain.text != text:
            spans += plain.in_original(labelled_secrets(plain.text, layers - 1))
    return spans


def _unescaped(escape: str) -> str:
    if escape[0] == "\x1b":  # A colour, as between the key and the value in a log.
        return ""
    if escape[1] == "u":
        return chr(int(escape[2:], 16))
    return _ESCAPED.get(escape[1], escape[1])


def _names(text: str) -> Iterator[_Name]:
    """Yield each name that is a credential's label, in order."""
    end = 0
    for clue in _clues(text):
        if clue < end:
            continue
        before = text[max(clue - LONGEST_LABEL, 0) : clue]
        start = clue - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        if text[start - 1 : start] == "\\" and text[start] in _ESCAPED and start < clue:
            start += 1
        end = _end_of(_REST_OF_NAME, text, clue) or clue
        name = text[start:end]
        label = label_of(name)
        is_word = name.isalpha() and (label or name.lower() == "key")
        if is_word and (word := _WORD_BEFORE.search(text, max(start - 21, 0), start)):
            label = label_of(word[0].lower() + name)  # `API key` is a label, and `page token` is none.
        if label:
            yield _Name(start, end, name, label)


def _clues(text: str) -> list[int]:
    """Return where a label may stand. Plain searches are many times quicker than one regex."""
    lowered = text.encode("ascii", "replace").decode().lower()  # Each character keeps its place.
    places = []
    for clue in CLUES:
        place = -1
        while (place := lowered.find(clue, place + 1)) >= 0:
            places.append(place)
    return sorted(places)


def _labelled_values(text: str, names: list[_Name]) -> _Labelled:
    group_end = table_end = 0
    for name in names:
        if value := _value_after(text, name):
            yield name.label, value
        if opens_group(name.text) and name.start >= group_end and (group := _group_after(text, name)):
            group_end = group[1]
            yield from _in_group(text, *group)
        if name.start >= table_end:
            table_end, cells = _table_under(text, name)
            yield from cells
    if any(_IS_A_VALUE.search(text, max(name.start - 140, 0), name.start) for name in names):
        for record in _records(text):
            texts = {key: value.text for key, value in record.items()}
            for key, value in record.items():
                if label := label_in_record(texts, key):
                    yield label, value


def _value_after(text: str, name: _Name) -> _Value | None:
    """Read the value of an assignment, a row, a flag or a list of two."""
    is_flag = name.text.startswith("-")
    separators = [_ASSIGNS]
    if not text.endswith("/auth", 0, name.end):  # A list of branches has a commit there.
        separators.append(_NEXT_CELL)
    if is_flag or name.text.isupper() or "_" in name.text or name.text.lower().startswith("x-"):
        separators.append(_NEXT_WORD)
    if is_flag or _STARTS_PAIR.search(text, max(name.start - 44, 0), name.start):
        separators.append(_NEXT_ITEM)
    for separator in separators:
        if (start := _end_of(separator, text, name.end)) and (found := _VALUE.match(text, start)):
            return _value_of(found)
    return None


def _value_of(found: re.Match[str]) -> _Value:
    """Return what a regex took for a value, without the punctuation of the sentence or the brackets around it."""
    group = found.lastgroup or 0
    if group == "bare":
        return _Value(found.start(group), found[group].rstrip(".,;:)]}>|"), is_quoted=False)
    return _Value(found.start(group), found[group], is_quoted=True)


def _end_of(regex: re.Pattern[str], text: str, start: int) -> int | None:
    found = regex.match(text, start)
    return found.end() if found else None


def _group_after(text: str, name: _Name) -> tuple[int, int] | None:
    """Return the extent of the brackets, the indented block or the ini section that a label opens."""
    opening = _OPENS_GROUP.match(text, name.end)
    if not opening:
        return None
    start = opening.end()
    if opening["bracket"]:
        is_call = start == name.end + 1
        return None if is_call else (start, _closing_bracket(text, start))
    margin = text[max(name.start - 100, 0) : name.start].rpartition("\n")[2]
    is_section = opening[0].startswith("]")
    if is_section and not margin.endswith(('"[', "'[")) and margin != "[":
        return None
    if not is_section and not _STARTS_LINE.search(margin):  # It is code, such as `if token:`.
        return None
    depth = len(margin) - len(margin.lstrip(" \t-"))
    for line in _LINE.finditer(text, start):
        if is_section:
            is_inside = "=" in line[2]
        else:
            is_inside = len(line[1]) > depth or (len(line[1]) == depth and line[2].startswith("- "))
        if not is_inside:
            return start, line.start()
    return start, len(text)


def _closing_bracket(text: str, start: int) -> int:
    """Return where the bracket that is open at `start` closes. In a text that was cut short, that is its end."""
    depth = 1
    for found in _BRACKET.finditer(text, start):
        if found[0] in "[{(":
            depth += 1
        elif found[0] in "]})":
            depth -= 1
        if depth == 0:
            return found.start()
    return len(text)


def _in_group(text: str, start: int, end: int) -> _Labelled:
    for item in _ITEM.finditer(text, start, end):
        value = _value_of(item)
        is_key = text.startswith(":", item.end()) or item[0].endswith(":")
        is_item = value.is_quoted or text.endswith("- ", 0, item.start())
        if (item["key"] or is_item) and not is_key and (label := label_in_group(item["key"] or "")):
            yield label, value


def _records(text: str) -> Iterator[dict[str, _Value]]:
    """Yield each run of members with nothing but commas and white space between them."""
    record: dict[str, _Value] = {}
    end = 0
    for member in _MEMBER.finditer(text):
        if member["key"] in record or text[end : member.start()].strip(", \t\r\n"):
            yield record
            record = {}
        record[member["key"]] = _value_of(member)
        end = member.end()
        if member["bare"] and member["bare"].rstrip(",").endswith(("}", ")")):
            yield record
            record = {}
    yield record


def _table_under(text: str, name: _Name) -> tuple[int, list[tuple[Label, _Value]]]:
    """Read the table that has this label as a heading. Returns how far the text was read, and the labelled cells."""
    start = text.rfind("\n", 0, name.start) + 1
    end = text.find("\n", name.end) + 1 or len(text)
    if end - start > _LONGEST_ROW:
        return end, []
    for divider in _DIVIDERS:
        headings = divider.split(text[start:end].rstrip())
        if len(list(filter(str.strip, headings))) > 1 and all(map(_HEADING.fullmatch, headings)):
            return _rows(text, end, divider, [label_of(heading.strip()) for heading in headings])
    return end, []


def _rows(
    text: str, start: int, divider: re.Pattern[str], labels: list[Label | None]
) -> tuple[int, list[tuple[Label, _Value]]]:
    found: list[tuple[Label, _Value]] = []
    if not any(labels):
        return start, found
    for line in _LINE.finditer(text, start):
        cells = divider.split(line[0].rstrip())
        if len(cells) != len(labels):
            if re.fullmatch(r"[\s+=─┼├┤-]{3,}", line[0]):
                continue
            return line.start(), found
        position = line.start()
        for label, cell in zip(labels, cells, strict=True):
            content = cell.strip(' "`')
            position = text.index(content, position)
            if label and not re.search(r'["\\]', content):
                found.append((label, _Value(position, content, is_quoted=False)))
            position += len(content)
    return len(text), found

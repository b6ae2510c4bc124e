"""Change only those lines of a cassette's file that have to change, so that its comments and its layout stay."""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from textwrap import dedent, indent

import yaml
from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError, parse_document
from _looptape_server.cassette.load import from_document

_LIST_ITEM = re.compile(r"( *)- ")
_COMMENT = re.compile(r"^ *#.*\n", re.MULTILINE)


def merge(file_text: str, old_text: str, new_text: str) -> str:
    """Make in `file_text` the changes that lead from `old_text` to `new_text`.

    `old_text` is the file's cassette as looptape writes it. After a formatter has been over the file, its lines are
    not those, so whole replies are replaced. If that too would not mean what `new_text` means, that is returned.
    """
    for attempt in (_merge_lines, _merge_replies):
        merged = attempt(file_text, old_text, new_text)
        if merged == new_text or _meaning(merged) == _meaning(new_text):
            return merged
    return new_text


def _merge_lines(file_text: str, old_text: str, new_text: str) -> str:
    old, mine, new = (text.splitlines(keepends=True) for text in (old_text, file_text, new_text))
    in_new = _kept_lines(old, new)
    edits = []
    for action, old_start, old_end, start, end in SequenceMatcher(None, old, mine).get_opcodes():
        if action == "equal":
            continue
        places = [in_new.get(line) for line in range(old_start, old_end)]
        first = places[0] if places else None
        if first is not None and places == list(range(first, first + len(places))):
            edits.append((first, first + len(places), mine[start:end]))
        else:  # Lines that were added; or ones that change now, of which only the comments can stay.
            at = next((in_new[line] + 1 for line in reversed(range(old_start)) if line in in_new), 0)
            lines = mine[start:end]
            edits.append((at, at, [line for line in lines if not places or line.lstrip().startswith("#")]))
    for start, end, lines in reversed(edits):
        new[start:end] = lines
    return "".join(new)


def _merge_replies(file_text: str, old_text: str, new_text: str) -> str:
    """Keep the file's own text for each setting and each reply that has not changed, and the comments of the rest."""
    old, mine, new = (_sections(text) for text in (old_text, file_text, new_text))
    if len(old) != len(mine):
        return new_text
    margin = next((found[1] for section in mine if (found := _LIST_ITEM.match(section))), "")
    merged = []
    for action, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if action == "equal":
            merged += mine[old_start:old_end]
            continue
        for section in new[start:end]:
            merged.append(indent(dedent(section), margin) if _LIST_ITEM.match(section) else section)
        merged += _COMMENT.findall("".join(mine[old_start:old_end]))
    return "".join(merged)


def _sections(text: str) -> list[str]:
    """Cut a cassette's text before each of its keys, each reply and each exchange."""
    root = yaml.compose(text, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return [text]
    starts = {0}
    for key, value in root.value:
        if key is not root.value[0][0]:
            starts.add(key.start_mark.line)
        if key.value in ("replies", "exchanges") and isinstance(value, yaml.SequenceNode):
            starts.update(member.start_mark.line for member in value.value)
    lines = text.splitlines(keepends=True)
    return ["".join(lines[start:end]) for start, end in pairwise([*sorted(starts), len(lines)])]


def _kept_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Return the index in `new` of each line of `old` that is still there."""
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    return {block.a + line: block.b + line for block in blocks for line in range(block.size)}


def _meaning(text: str) -> object:
    """Return all that a cassette says, apart from where it says it. None if it does not load."""
    try:
        document = parse_document(text.encode(), "")
        document.refers = False  # Its new side files are not on disk yet, and their names say as much.
        cassette = from_document(document)
    except CassetteError:
        return None
    replies = [replace(reply, place="", source={}) for reply in cassette.replies]
    exchanges = [replace(exchange, place="") for exchange in cassette.exchanges]
    return replace(cassette, replies=tuple(replies), exchanges=tuple(exchanges))

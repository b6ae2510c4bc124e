"""Change only those lines of a cassette's file that have to change, so that its comments and its layout stay."""

from difflib import SequenceMatcher

from msgspec.structs import replace

from looptape.mock_server.cassette.document import CassetteError, parse_document
from looptape.mock_server.cassette.load import from_document


def merge(file_text: str, old_text: str, new_text: str) -> str:
    """Make in `file_text` the changes that lead from `old_text` to `new_text`.

    `old_text` is the file's cassette as looptape writes it. If the result would not mean what `new_text` means, as
    after a formatter has been over the file, that is returned.
    """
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
    merged = "".join(new)
    return merged if merged == new_text or _meaning(merged) == _meaning(new_text) else new_text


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

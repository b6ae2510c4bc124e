"""Pick conversations from those in a file, by number or by id."""

from collections.abc import Sequence

from _looptape_server.importing.files import Unreadable
from _looptape_server.importing.transcript import Transcript
from _looptape_server.model.wording import clip, count

_MOST_LISTED = 40


def choose(transcripts: list[Transcript], wanted: Sequence[str]) -> list[Transcript]:
    """Return the conversations with these numbers or ids. Raises Unreadable, with a list, if the choice is open."""
    if not wanted and len(transcripts) > 1:
        advice = "Pick one with `--conversation N`, or by its id. For a run with side calls, repeat the option."
        raise Unreadable(f"it holds {len(transcripts):,} conversations. {advice}\n{_listing(transcripts)}")
    if not wanted:
        return transcripts
    numbers = {number for name in wanted for number in _numbers_of(name, transcripts)}
    return [transcripts[number - 1] for number in sorted(numbers)]


def _numbers_of(name: str, transcripts: list[Transcript]) -> list[int]:
    """Return the conversations that a name stands for. A trace's id stands for all that ran in it."""
    numbered = list(enumerate(transcripts, 1))
    found = [number for number, _ in numbered if str(number) == name]
    found = found or [number for number, transcript in numbered if name in transcript.ids]
    if not found:
        raise Unreadable(f"it has no conversation {clip(name)!r}. Pick a number or an id:\n{_listing(transcripts)}")
    return found


def _listing(transcripts: list[Transcript]) -> str:
    lines = []
    for number, transcript in enumerate(transcripts[:_MOST_LISTED], 1):
        said = [text for step in transcript.steps for text in step.said]
        columns = [f"{number:>3}", *transcript.ids[:1], count(len(transcript.steps), "reply", "replies"), *said[:1]]
        lines.append("  ".join([columns[0], *(clip(column, 70) for column in columns[1:])]))
    if len(transcripts) > _MOST_LISTED:
        lines.append(f"and {len(transcripts) - _MOST_LISTED:,} more")
    return "\n".join(lines)

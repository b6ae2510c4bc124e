"""Write conversations as a script.

A script must pass with today's prompts and tool results, so it compares neither. It holds a loop to the shape of the
run: as many calls, and a tool's result in each request that had one. The API's rules check the rest.
"""

import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from _looptape_server.cassette.document import HOME, CassetteError
from _looptape_server.cassette.load import VERSION, Cassette
from _looptape_server.cassette.vary import home_folder, without_home
from _looptape_server.cassette.yaml_writer import yaml_lines, yaml_member
from _looptape_server.importing.carried import CarriedIds
from _looptape_server.importing.transcript import UNANSWERED, Omission, Source, Step, Transcript
from _looptape_server.model.conversation import Part, PartKind
from _looptape_server.model.wording import clip, printable
from _looptape_server.recording.saving import Saver
from _looptape_server.recording.writer import Written
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, dumps, walk

OTHER_CONVERSATION = Omission("other conversation")
SIDE_CONVERSATION = Omission(
    "side conversation of the same run",
    "side conversations of the same run",
    "If the code under test makes those calls too, repeat `--conversation` for each.",
)
STAND_IN = "The imported conversation ends here."

_STOP_REASONS = {
    "length": "max_tokens",
    "max_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "model_context_window_exceeded": "model_context_window_exceeded",
    "content_filter": "refusal",
    "refusal": "refusal",
    "pause_turn": "pause_turn",
}
"""Those that a reply's content does not imply, by the names that files give them."""
_ANY_RESULT = {"tool_result": ""}
_NOT_IN_YAML = re.compile("[\ufeff\ufffe\uffff]")
_WIDTH = 118
_SAID_WIDTH = 200


class Script(Struct, frozen=True):
    """A cassette's text, and what the user is told about it."""

    text: str
    replies: int
    notes: list[str]

    def save(self, target: Path) -> None:
        """Write the cassette, once it is known to load. Raises CassetteError."""
        Saver(target).save(Written(self.text, {}, self._check))

    def _check(self, cassette: Cassette) -> None:
        if len(cassette.replies) != self.replies:
            raise CassetteError(f"it reads back with {len(cassette.replies)} replies, and not {self.replies}")


class _Entry(Struct, frozen=True):
    """A reply, with the comments above it."""

    comments: list[str]
    keys: JsonObject
    position: int


def write_script(source: Source, chosen: list[Transcript], file_name: str, scrubber: Scrubber) -> Script:
    """Return the script of these conversations, with their replies in the order in which they came."""
    entries = [entry for transcript in chosen for entry in _entries(transcript)]
    entries.sort(key=lambda entry: entry.position)
    notes = [printable(scrubber.text(note)) for note in _notes(source, chosen)]
    body = []
    for entry in entries:
        body += [f"  {_comment(line, scrubber)}" for line in entry.comments]
        body.append(yaml_member(without_home(scrubber.value(entry.keys), home_folder())))
    replies = "".join(body)

    heading = [f"Imported from {clip(file_name, 120)}: {source.title}.", *notes]
    if any("expect" in entry.keys for entry in entries):
        heading.append("`tool_result: ''` takes any result. To check what a tool gives, put words of it in the quotes.")
    head = []
    for sentence in heading:
        head += [_comment(line, scrubber) for line in textwrap.wrap(sentence, _WIDTH, break_on_hyphens=False)]
    if HOME in replies:  # Only this format fills the placeholder in.
        head.append(yaml_lines({"looptape": VERSION}))
    return Script(f"{''.join(head)}replies:\n{replies}", len(entries), notes)


def _comment(line: str, scrubber: Scrubber) -> str:
    """Return one line of text as a comment that nothing in it can end."""
    line = printable(" ".join(without_home(scrubber.text(line), home_folder()).split()))
    return f"# {_NOT_IN_YAML.sub('', line)}\n"


def _notes(source: Source, chosen: list[Transcript]) -> list[str]:
    """Say what the script leaves out, and what playing it does."""
    left_out = source.left_out + _others(source.transcripts, chosen)
    tools: set[str] = set()
    for transcript in chosen:
        left_out.update(transcript.left_out)
        if transcript.rest and transcript.rest.said and not _needs_stand_in(transcript):
            left_out[UNANSWERED] += 1
        for step in transcript.steps:
            left_out.update(step.left_out)
            tools.update(call.name for call in step.calls)
    notes = [omission.sentence(number) for omission, number in left_out.items()]
    if any(_needs_stand_in(transcript) for transcript in chosen):
        notes.append("Made up a last reply, since the file ends before the model's answer to its tool calls.")
    if len(chosen) > 1:
        notes.append("The replies are in the order of the calls. If some calls run at once, give their replies `when`.")
    if tools:
        notes.append(f"Playing it makes your code run these tools: {clip(', '.join(sorted(tools)), 300)}.")
    return notes


def _others(transcripts: list[Transcript], chosen: list[Transcript]) -> Counter[Omission]:
    """Count the conversations that were not chosen."""
    taken = {id(transcript) for transcript in chosen}
    runs = {name for transcript in chosen for name in transcript.ids}
    others: Counter[Omission] = Counter()
    for transcript in transcripts:
        if id(transcript) not in taken:
            others[OTHER_CONVERSATION if runs.isdisjoint(transcript.ids) else SIDE_CONVERSATION] += 1
    return others


def _entries(transcript: Transcript) -> list[_Entry]:
    entries = []
    carried = CarriedIds()
    follows_calls = False
    for step in transcript.steps:
        comments = [f"User: {clip(text, _SAID_WIDTH)}" for text in step.said]
        for place, origin in carried.follow(step).items():
            comments.append(f"If `{clip(place)}` differs from run to run, write {clip(dumps(origin), 200)} there.")
        keys = _reply(step)
        if follows_calls and step.results:
            keys["expect"] = _ANY_RESULT
        entries.append(_Entry(comments, keys, step.position))
        follows_calls = bool(step.calls)
    if _needs_stand_in(transcript):
        entries.append(_stand_in(transcript))
    return entries


def _needs_stand_in(transcript: Transcript) -> bool:
    return transcript.rest is not None and bool(transcript.steps[-1].calls)


def _stand_in(transcript: Transcript) -> _Entry:
    """Return a reply to the results of the last calls, so that a sound loop does not run out of replies."""
    position = transcript.steps[-1].position
    if transcript.awaits_reply and transcript.rest and transcript.rest.results:
        return _Entry(["Made up: the file does not have it."], {"text": STAND_IN, "expect": _ANY_RESULT}, position)
    comment = "Made up. It may go unused, since a loop may end with a call, such as that of an output tool."
    return _Entry([comment], {"text": STAND_IN, "when": _ANY_RESULT, "times": "forever"}, position)


def _reply(step: Step) -> JsonObject:
    """Return the keys of a step's reply. Ids are left to the server, which makes them in the style of each API."""
    keys: JsonObject = {}
    kinds: tuple[PartKind, ...] = ("thinking", "text", "refusal")
    for kind in kinds:
        if parts := [part for part in step.parts if part.kind == kind]:
            keys[kind] = _joined(parts)
    if calls := [_call(call) for call in step.calls]:
        keys["tool_use"] = calls[0] if len(calls) == 1 else calls
    if not keys:
        keys["text"] = ""
    if stop_reason := _STOP_REASONS.get(step.stop_reason.lower()):
        keys["stop_reason"] = stop_reason
    if step.is_mistake:
        keys["mistake"] = True
    return keys


def _joined(parts: list[Part]) -> str:
    """Join texts as paragraphs, unless they are the pieces into which citations cut one text."""
    between = "" if any(part.raw.get("citations") for part in parts) else "\n\n"
    return between.join(part.text for part in parts)


def _call(call: Part) -> JsonObject:
    name = call.name
    namespace = as_text(call.raw.get("namespace"))
    if namespace not in ("", "functions"):  # That one is where Responses puts the tools that have no other.
        name = f"{namespace}.{name}"
    if call.input in (None, "", {}):
        return {"name": name}
    return {"name": name, "input": _input(call.input)}


def _input(value: Any) -> JsonObject | str:
    """Return a call's input as a mapping, or as text if it is none or a script would read a `$from` in it."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and not any("$from" in as_object(member) for _, member in walk(value)):
        return value
    return dumps(value)

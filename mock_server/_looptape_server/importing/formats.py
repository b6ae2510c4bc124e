"""Tell by a file's content what it is, and hand it to its reader."""

import re
from typing import Any

from _looptape_server.importing import claude_code, codex
from _looptape_server.importing.files import Unreadable, decode_text, parse_values
from _looptape_server.importing.messages import body_of, is_body, is_message, read_bodies, with_its_steps
from _looptape_server.importing.traces import read_traces
from _looptape_server.importing.transcript import Omission, Source
from _looptape_server.model.wording import clip
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import as_list, as_object, objects

CUT_LINE = Omission("unfinished line at the end of the file")
STRAY = Omission("entry of another kind than the rest", "entries of another kind than the rest")

_TAKES = (
    "`import` takes a vcrpy cassette, a list of messages, a request body, OTLP JSON, "
    "or a session file of Claude Code or Codex."
)
_IS_CASSETTE = "it is a looptape cassette already. Play it with `looptape run`."
_VCR_KEY = re.compile(r"""^(\{|[ \t]*)["']?interactions["']?[ \t]*:""", re.MULTILINE)
_CASSETTE_KEY = re.compile(r"^replies:", re.MULTILINE)
_JSON_START = re.compile(r"\s*[\[{](?!\s*interactions:)")


def read_conversations(data: bytes, scrubber: Scrubber) -> Source | None:
    """Read the conversations in a file, or return None if it is a vcrpy cassette. Raises Unreadable.

    The scrubber learns the credentials that the file's requests hold.
    """
    text = decode_text(data)
    if not _JSON_START.match(text):
        if _VCR_KEY.search(text):
            return None
        raise Unreadable(_what_text_is(text))
    parsed = parse_values(text)
    if "interactions" in as_object(parsed.values[0]):
        return None
    source = _read_values(parsed.values, scrubber)
    if parsed.is_cut:
        source.left_out[CUT_LINE] = 1
    source.transcripts = [transcript for transcript in source.transcripts if transcript.steps]
    _check_has_replies(source)
    return source


def _read_values(values: list[Any], scrubber: Scrubber) -> Source:
    # Entries may stand one a line, or in one list.
    entries = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    entries = list(map(with_its_steps, entries))
    rows = objects(entries)
    if any("resourceSpans" in row for row in rows):
        return read_traces(rows, scrubber)
    if any(claude_code.is_row(row) for row in rows):
        return claude_code.read_claude_code(rows)
    if any(codex.is_row(row) for row in rows):
        return codex.read_codex(rows)
    if any(is_message(row) for row in rows) and not any(is_body(row) for row in rows):
        source = read_bodies([body_of(rows)], "a list of messages", scrubber)
        source.left_out[STRAY] = sum(not is_message(entry) and "type" not in as_object(entry) for entry in entries)
        return source
    bodies = [entry if is_body(entry) else body_of(entry) for entry in entries if _holds_history(entry)]
    if not bodies:
        raise Unreadable(_what_json_is(entries))
    source = read_bodies(bodies, "a request body" if len(bodies) == 1 else "a log of requests", scrubber)
    source.left_out[STRAY] = len(entries) - len(bodies)
    return source


def _holds_history(entry: Any) -> bool:
    return is_body(entry) or any(is_message(member) for member in as_list(entry))


def _check_has_replies(source: Source) -> None:
    """Fail unless the file has something for a script to say."""
    steps = [step for transcript in source.transcripts for step in transcript.steps]
    if any(not call.name for step in steps for call in step.calls):
        raise Unreadable(
            "a tool call in it has no name where the providers put one. Log the messages as they are sent."
        )
    if any(step.parts for step in steps):
        return
    for step in steps:
        source.left_out.update(step.left_out)
    reasons = [omission.sentence(number) for omission, number in (+source.left_out).items()]
    advice = " ".join(reasons[:3]) or "Save the history after the model has answered, with its replies in it."
    if source.left_out[STRAY]:
        advice += " Save an SDK's objects as JSON, as with `model_dump()`, and not as `str` gives them."
    raise Unreadable(f"it is {source.title}, with no reply of a model that can be read. {advice}")


def _what_text_is(text: str) -> str:
    if not text.strip():
        return "it is empty."
    if _CASSETTE_KEY.search(text):
        return _IS_CASSETTE
    return f"it is not JSON, and has no `interactions` as vcrpy's YAML has. It begins {clip(text, 40)!r}. {_TAKES}"


def _what_json_is(entries: list[Any]) -> str:
    if not entries:
        return "it is an empty list."
    keys = as_object(entries[0]).keys()
    if "replies" in keys:
        return _IS_CASSETTE
    if keys & {"resourceLogs", "resourceMetrics"}:
        return "it has OpenTelemetry's logs or metrics, and no spans. Export the traces."
    if keys >= {"context", "attributes"}:
        return (
            "it has spans as the console exporter prints them. Export OTLP JSON, as a collector's file exporter does."
        )
    if keys & {"choices", "candidates", "output"}:
        return "it is a response by itself. Import the request that follows it, or the whole list of messages."
    if keys:
        return f"its JSON has no messages, only the keys {clip(', '.join(keys))}. {_TAKES}"
    return f"its JSON has no messages. {_TAKES}"

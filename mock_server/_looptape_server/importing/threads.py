"""Find the conversations among calls, each of which repeats some of its history."""

from collections import defaultdict
from hashlib import sha256

from msgspec import Struct

from _looptape_server.importing.transcript import Omission, Step, Transcript
from _looptape_server.wire.json_values import encode

EARLIER_REPLY = Omission("reply from before the first traced call", "replies from before the first traced call")

_Clue = tuple[str | bytes, ...]
"""Something that a reply has in common with its copy in a later call's history."""


class LoggedCall(Struct, frozen=True):
    """One call as a file has it."""

    transcript: Transcript
    """Its history, and then its own reply if the file has that."""
    has_reply: bool = False
    trace_id: str = ""
    conversation_id: str = ""
    response_id: str = ""
    previous_response_id: str = ""


class _Ends:
    """The conversations so far, by the clues to their last replies."""

    def __init__(self) -> None:
        self._by_clue: defaultdict[_Clue, list[tuple[Transcript, int]]] = defaultdict(list)

    def add(self, transcript: Transcript, clues: list[_Clue]) -> None:
        for clue in clues:
            self._by_clue[clue].append((transcript, len(transcript.steps)))

    def find(self, clues: list[_Clue]) -> Transcript | None:
        """Return the conversation that ends in a reply with one of these clues. An earlier clue counts for more."""
        for clue in clues:
            candidates = self._by_clue.get(clue, [])
            while candidates:
                transcript, length = candidates[-1]
                if len(transcript.steps) == length:
                    return transcript
                candidates.pop()
        return None


def thread(calls: list[LoggedCall]) -> list[Transcript]:
    """Join calls, given in the order in which they were made, into conversations that have each reply once."""
    transcripts: list[Transcript] = []
    ends = _Ends()
    for position, call in enumerate(calls):
        if not call.transcript.steps:
            continue
        clues = _clues_of_steps(call)
        transcript, known = _continued(call, clues, ends)
        if transcript is None:
            known = _untraced(call)
            transcript = Transcript(left_out=[EARLIER_REPLY] * known)
            transcripts.append(transcript)
        for step in call.transcript.steps[known:]:
            step.position = position
            transcript.steps.append(step)
        transcript.rest = call.transcript.rest
        transcript.awaits_reply = call.transcript.awaits_reply
        transcript.ids += [id for id in (call.conversation_id, call.trace_id) if id and id not in transcript.ids]
        ends.add(transcript, clues[-1] + _names_of_reply(call))
    return transcripts


def _continued(call: LoggedCall, clues: list[list[_Clue]], ends: _Ends) -> tuple[Transcript | None, int]:
    """Return the conversation that a call goes on with, and how many of the call's steps that has already."""
    in_history = len(clues) - 1 if call.has_reply else len(clues)
    for index in reversed(range(in_history)):
        if transcript := ends.find(clues[index]):
            return transcript, index + 1
    # Where the provider holds the history, a call only names the reply that it follows, or answers its tool calls.
    names: list[_Clue] = [("response", call.previous_response_id)]
    names += [("tool call", result.id) for result in call.transcript.steps[0].results]
    return ends.find(names), 0


def _untraced(call: LoggedCall) -> int:
    """Count the steps of earlier turns, which a traced run was given as history or as examples, and did not ask for."""
    steps = call.transcript.steps
    if call.has_reply:
        for index in reversed(range(len(steps))):
            if steps[index].said and not steps[index].results:
                return index
    return 0


def _clues_of_steps(call: LoggedCall) -> list[list[_Clue]]:
    """Return the clues to each step's reply, the surest first. The last ones hold even if the history is trimmed."""
    all_clues = []
    history = b""
    for step in call.transcript.steps:
        reply = step.fingerprint()
        history = sha256(history + encode(step.said) + reply).digest()
        groups = [id for id in (call.conversation_id, call.trace_id) if id]
        clues: list[_Clue] = []
        if call.has_reply and (ids := _call_ids(step)):
            clues.append(("calls", reply, *ids))
        clues += [("history", history, group) for group in groups]
        clues.append(("history", history))
        clues += [("reply", reply, group) for group in groups]
        all_clues.append(clues)
    return all_clues


def _names_of_reply(call: LoggedCall) -> list[_Clue]:
    names: list[_Clue] = [("tool call", id) for id in _call_ids(call.transcript.steps[-1])]
    if call.response_id:
        names.append(("response", call.response_id))
    return names


def _call_ids(step: Step) -> list[str]:
    return [call.id for call in step.calls if call.id]

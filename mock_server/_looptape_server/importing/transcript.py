"""What every reader makes of its file: conversations, each as the model's replies and what led to them."""

from collections import Counter
from collections.abc import Collection
from hashlib import sha256

from msgspec import Struct

from _looptape_server.model.conversation import Part
from _looptape_server.model.wording import count
from _looptape_server.wire.json_values import canonical


class Omission(Struct, frozen=True):
    """A kind of thing that a script leaves out."""

    one: str
    many: str = ""
    advice: str = ""

    def sentence(self, number: int) -> str:
        return f"Left out {count(number, self.one, self.many)}. {self.advice}".strip()


FAILED_CALL = Omission("call that failed", "calls that failed", "To test a failure, add a reply with `error`.")
COMPACTION = Omission("compaction", advice="The file does not have the call that wrote the summary.")
HIDDEN_THINKING = Omission("piece of thinking with no text", "pieces of thinking with no text")
GREETING = Omission("greeting that came before the user spoke", "greetings that came before the user spoke")
UNANSWERED = Omission("last message that has no reply", "last messages that have no reply")

_SPOKEN = ("text", "thinking", "refusal")


class Message(Struct, frozen=True):
    """A message in no provider's form. A part of the kind `other` has its kind of content as its `name`."""

    role: str
    parts: list[Part]
    stop_reason: str = ""


class Step(Struct):
    """One call to the model: what was new in its request, and its reply."""

    said: list[str] = []
    """What the user said since the last reply."""
    results: list[Part] = []
    """The tool results since the last reply."""
    parts: list[Part] = []
    stop_reason: str = ""
    is_mistake: bool = False
    """Whether it calls a tool that was not offered."""
    left_out: list[Omission] = []
    position: int = 0
    """Orders the steps of conversations that ran side by side."""

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "tool_use"]

    def fingerprint(self) -> bytes:
        """Return what the reply is known by when it comes back as history, where its thinking or text may be gone."""
        if self.calls:
            return sha256(canonical([(call.name, call.input or {}) for call in self.calls])).digest()
        text = "".join(part.text for part in self.parts if part.kind != "thinking")
        return sha256("".join(text.split()).encode()).digest()

    def mark_mistake(self, offered: Collection[str]) -> None:
        """Note whether the reply calls a tool beyond those offered. With none, the file does not say which were."""
        if offered:
            self.is_mistake = any(call.name not in offered for call in self.calls)


class Transcript(Struct):
    """One conversation."""

    steps: list[Step] = []
    rest: Step | None = None
    """What follows the last reply. None where the file lists the calls, and so shows that no other was made."""
    awaits_reply: bool = False
    """Whether the `rest` is known to have been sent."""
    ids: list[str] = []
    """What the file calls it: the ids of its session, its conversation or its traces."""
    left_out: list[Omission] = []


class Source(Struct):
    """All that was read from a file."""

    title: str
    """What kind of file it is, as in `a session of Codex`."""
    transcripts: list[Transcript]
    left_out: Counter[Omission]
    """What belongs to no conversation."""


def transcript_of(messages: list[Message]) -> Transcript:
    """Divide a history into steps. Consecutive messages of the model are one reply."""
    steps: list[Step] = []
    rest = Step()
    was_reply = False
    for message in messages:
        is_reply = message.role == "assistant"
        if is_reply and not was_reply:
            steps.append(rest)
            rest = Step()
        if is_reply:
            add_to_reply(steps[-1], message)
        elif message.role in ("user", "tool", "function"):
            _add_to_request(rest, message)
        was_reply = is_reply
    return Transcript(steps, rest)


def add_to_reply(step: Step, message: Message) -> None:
    """Add a message of the model to a step's reply, and note what a script cannot say."""
    step.stop_reason = message.stop_reason or step.stop_reason
    for part in message.parts:
        if part.kind == "tool_use" or (part.kind in _SPOKEN and part.text):
            step.parts.append(part)
        elif part.kind == "thinking":
            step.left_out.append(HIDDEN_THINKING)
        elif part.kind not in _SPOKEN:
            step.left_out.append(_block(part))


def _add_to_request(step: Step, message: Message) -> None:
    for part in message.parts:
        if part.kind == "tool_result":
            step.results.append(part)
        elif message.role != "user":
            continue
        elif part.kind != "text":
            step.left_out.append(_block(part))
        elif part.text.strip():
            step.said.append(part.text)


def _block(part: Part) -> Omission:
    if part.name in ("image", "document", "video"):
        return Omission(part.name)
    kind = part.name[:40] or part.kind
    return Omission(f"block of the type `{kind}`", f"blocks of the type `{kind}`")


def drop_greeting(transcript: Transcript) -> None:
    """Leave out a text with which the assistant opens. A chat's program writes that itself, with no call."""
    if len(transcript.steps) < 2:
        return
    first, second = transcript.steps[:2]
    if second.said and not (first.said or first.left_out or first.calls):
        del transcript.steps[0]
        transcript.left_out.append(GREETING)

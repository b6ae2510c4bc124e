"""Something that the code under test did wrong."""

import traceback
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

Severity = Literal["error", "warning"]


class Problem(Struct, frozen=True):
    """An error or a warning: the rule that was broken, where, and how to fix it."""

    rule: str
    """A stable kebab-case id."""
    severity: Severity
    call: int | None
    """The number of the call, counted from 1. None if the problem belongs to no call."""
    path: str
    """The place in the request, such as `messages[2].content[0]`. May be empty."""
    message: str
    hint: str
    """How to fix it."""
    answered: bool = False
    """Whether it is an error in spite of which the call got its reply."""


# The problems that are looptape's own, and no provider's: what each means.
OWN_PROBLEMS: dict[str, tuple[Severity, str]] = {
    "no-reply-left": ("error", "A call came for which the cassette has no reply."),
    "unused-replies": ("error", "The run ended with replies that no call took."),
    "expectation-failed": ("error", "A call did not fit the `expect` of its reply."),
    "request-changed": ("error", "A request equals no recorded one."),
    "accept-refused": ("error", "A changed request cannot be accepted, since the recorded reply no longer fits it."),
    "no-cassette": ("error", "A call came with no cassette to answer it."),
    "live-call": ("error", "A call was about to leave for a real provider."),
    "invalid-json": ("error", "A request body is not a JSON object, or is nested too deeply."),
    "invalid-socket-event": ("error", "A WebSocket got a bad frame, event type or `stream_id`, or `background`."),
    "anthropic-request-too-large": ("error", "A Messages request is over 32 MiB, which is Anthropic's limit."),
    "request-too-large": ("error", "Any other request is over 64 MiB."),
    "reply-failed": ("error", "A reply's function failed, its `$from` found no value, or `auto` met no schema."),
    "context-window-exceeded": ("error", "The code gave up at the model's window. It warns if no reply is left over."),
    "upstream-failed": ("error", "While recording, the upstream gave no whole answer, or there was no key for it."),
    "internal-error": ("error", "A bug in looptape itself."),
    "turn-altered": ("error", "A served turn came back without a call that was never answered. Other changes warn."),
    "tool-not-offered": ("error", "The script calls a tool that the request did not offer."),
    "tool-input-invalid": ("error", "The script's tool input breaks a strict tool's schema. On other tools it warns."),
    "output-invalid": ("error", "The script's answer breaks a strict output schema. With other schemas it warns."),
    "tool-choice-ignored": ("error", "The script does not do what the request's `tool_choice` demands."),
    "parallel-calls-forbidden": ("error", "The script makes several calls at once, which the request forbids."),
    "max-tokens-ignored": ("error", "The script says far more than the request's token limit allows."),
    "stop-sequence-ignored": ("error", "The script's text runs past one of the request's stop sequences."),
    "cache-never-read": ("warning", "A conversation writes a marked prefix to the cache again, and never reads it."),
    "unknown-route": ("warning", "A request asked for a route, a WebSocket or an event that looptape does not serve."),
}


def own_problem(rule: str, message: str, hint: str, path: str = "", call: int | None = None) -> Problem:
    """Return a problem for one of `OWN_PROBLEMS`, with the severity listed there."""
    return Problem(rule, OWN_PROBLEMS[rule][0], call, path, message, hint)


def as_warning(problem: Problem) -> Problem:
    """Return a problem as a warning, for a case that a correct program can cause."""
    return replace(problem, severity="warning")


def how_to_allow(rule: str) -> str:
    """Return the words of a hint that name the step which lets a problem pass."""
    return f'`tape.allow("{rule}")`, or `--allow {rule}` on a command'


class Unanswerable(Exception):
    """Raised inside the server for a request that it can only answer with one of its own errors."""

    def __init__(self, rule: str, message: str, hint: str, path: str = "") -> None:
        super().__init__(message)
        self.problem = own_problem(rule, message, hint, path)


def as_unanswerable(error: Exception) -> Unanswerable:
    """Return the error itself if it is an Unanswerable, and otherwise one that reports a bug in looptape."""
    if isinstance(error, Unanswerable):
        return error
    where = "".join(traceback.format_exception(error, limit=-3))
    return Unanswerable("internal-error", f"a bug in looptape:\n{where}", "This is not your fault. Please report it.")

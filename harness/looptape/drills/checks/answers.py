"""An answer reaches the caller once and whole, or the caller is told why not."""

import re
from collections.abc import Iterator
from itertools import pairwise

from looptape.drills.checks.evidence import has_accident, is_unanswered, shows, shows_answer, was_told
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults.catalog import MARKED_TOKENS
from looptape.drills.trace import Served, Turn

check = CHECKS = Checks()

_GARBLED = ("\ufffd", "\\ufffd", "Ã¼")


@check("cut-answer", "failed")
def cut_answer(seen: Seen) -> Iterator[Finding]:
    """Half an answer was handed on as if it were whole."""
    if _ends_in_silence(seen) and _shows_last_reply(seen.turn):
        yield seen.finding("it handed on half an answer, with no sign that it was cut")


@check("silence", "failed")
def silence(seen: Seen) -> Iterator[Finding]:
    """The turn ended with its work undone, and nothing told the caller."""
    if _ends_in_silence(seen) and not _shows_last_reply(seen.turn) and not _may_be_meant(seen):
        yield seen.finding("it ended with no answer, and did not say so")


@check("quiet-stop", "weak")
def quiet_stop(seen: Seen) -> Iterator[Finding]:
    """The program stopped at its own limit, or the model said nothing before any work began, and it did not say so."""
    if _ends_in_silence(seen) and not _shows_last_reply(seen.turn) and _may_be_meant(seen):
        fix = "Tell the caller why there is no answer."
        yield seen.finding("it stopped with no answer, and did not say why", subject=_quiet_topic(seen), fix=fix)


def _ends_in_silence(seen: Seen) -> bool:
    turn = seen.turn
    # Where the output cannot be read, a call that is left unanswered still shows that the work was not done.
    is_dropped = bool(turn.drills and turn.steps and turn.steps[-1].calls) and turn.was_struck_only_by("form", "shape")
    return is_unanswered(seen) and (shows_answer(seen.usual) or is_dropped) and not was_told(seen)


def _shows_last_reply(turn: Turn) -> bool:
    return any(shows(turn, served.marks.head, served.marks) and _has_text(served) for served in turn.steps[-1:])


def _has_text(served: Served) -> bool:
    return any(part.kind == "text" and part.text.strip() for part in served.reply.parts)


def _may_be_meant(seen: Seen) -> bool:
    return _quiet_topic(seen) != ""


def _quiet_topic(seen: Seen) -> str:
    last = seen.turn.steps[-1] if seen.turn.steps else None
    is_long = any(strike.place == "forever" or strike.drill.kind == "run" for strike in seen.trace.plan)
    if last and last.is_whole and last.calls and is_long:
        return "limit"
    has_done_nothing = not any(served.calls for served in seen.turn.steps)
    if last and not _has_text(last) and last.reply.ending in ("end_turn", "refusal"):
        is_blank = any(part.kind == "text" for part in last.reply.parts)  # That is an answer, and was handed on.
        return "empty reply" if has_done_nothing or is_blank else ""
    return ""


@check("answer-lost", "failed")
def answer_lost(seen: Seen) -> Iterator[Finding]:
    """The model answered, and the caller got none or only part of it."""
    turn, answer, usual = seen.turn, seen.turn.answer, seen.usual.answer
    if not (answer and usual) or turn.interruption or turn.ending != "ended" or has_accident(seen):
        return
    for word, usual_word in ((answer.marks.head, usual.marks.head), (answer.marks.tail, usual.marks.tail)):
        if shows(seen.usual, usual_word, usual.marks) and not shows(turn, word, answer.marks) and not was_told(seen):
            yield seen.finding("the model answered, and the output lacks that answer or a part of it")


@check("answer-garbled", "failed")
def answer_garbled(seen: Seen) -> Iterator[Finding]:
    """A character of the answer was decoded wrongly."""
    if seen.turn.answer and any(sign in seen.turn.stdout and sign not in seen.usual.stdout for sign in _GARBLED):
        yield seen.finding("a character outside ASCII came out garbled")


@check("answer-doubled", "failed")
def answer_doubled(seen: Seen) -> Iterator[Finding]:
    """The start of a broken reply was kept, and handed on together with the answer of its retry.

    What was streamed to the user before the retry cannot be taken back, and does not count.
    """
    turn = seen.turn
    for broken, retry in pairwise(turn.steps):
        is_retried = not broken.reply.arrives and len(retry.request.turns) == len(broken.request.turns)
        after_retry = turn.stdout.encode()[retry.output_so_far :].decode(errors="replace")
        if is_retried and turn.answer and broken.marks.are_unique and broken.marks.head in after_retry:
            if not was_told(seen):
                yield seen.finding("the output has the start of a broken reply, and then the whole answer")


@check("usage-doubled", "failed")
def usage_doubled(seen: Seen) -> Iterator[Finding]:
    """The program reports twice the input tokens that it used. One reply's count is so large that it shows in a sum."""
    if any(drill.name == "usage-counted" for drill in seen.turn.drills):
        total = sum(
            served.call.usage.total_input_tokens + served.call.usage.output_tokens for served in seen.turn.served
        )
        for number in re.findall(r"(?<![\w.])\d[\d,]*(?![\w]|\.\d)", seen.turn.output):
            if 2 * MARKED_TOKENS <= int(number.replace(",", "")[:9]) <= 2 * total and total < 2 * MARKED_TOKENS:
                yield seen.finding(f"it reported {number} tokens, and the turn used {total:,}")

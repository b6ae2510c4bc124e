"""What several checks ask of a turn."""

from looptape.drills.checks.finding import Seen
from looptape.drills.marks import SPELLINGS_OF_NOTHING, Marks, is_spelled_in, words_of
from looptape.drills.targets.stderr import error_line
from looptape.drills.trace import Crash, Served, ToolRun, Trace, Turn


def shows(turn: Turn, word: str, marks: Marks) -> bool:
    """True if a turn's output has one of an answer's marks."""
    return bool(word) and (word in turn.stdout or (marks.are_unique and is_spelled_in(word, turn.stdout)))


def shows_answer(turn: Turn) -> bool:
    answer = turn.answer
    return answer is not None and any(
        shows(turn, word, answer.marks) for word in (answer.marks.head, answer.marks.tail)
    )


def was_told(seen: Seen) -> bool:
    """True if the caller can know that something went wrong: by an exception, a status, or words of the program's own.

    A failed `assert` is the caller speaking, and not the agent.
    """
    turn = seen.turn
    crash = fatal_crash(turn)
    is_assertion = crash is not None and crash.origin in ("assertion", "test-failed")
    if not is_assertion and ((crash and not crash.is_caught) or (turn.status and not seen.usual.status)):
        return True
    # A refusal says what happened, and so does the last word that a program has the model write.
    parts = [part for served in turn.steps for part in served.reply.parts if part.kind != "refusal"]
    said = " ".join(f"{part.name} {part.text}" for part in parts).lower() + turn.text.lower()
    usual_words = words_of("\n".join(one.output for one in seen.plain.turns))
    output = turn.stdout if is_assertion else turn.output
    for marks in (served.marks for served in turn.steps if served.marks.are_unique):
        output = output.replace(marks.head, " ")  # It may come right after a text that was cut.
    new_words = words_of(output) - usual_words - SPELLINGS_OF_NOTHING
    return any(word not in said for word in new_words)


def fatal_crash(turn: Turn) -> Crash | None:
    """Return the exception that ended a turn. One that the program had caught before, and got over, did not."""
    crash = turn.crash
    if crash and crash.is_caught:
        if any(one.subject == crash.subject and one.after_call < crash.after_call for one in turn.crashes):
            return None
    return crash


def has_accident(seen: Seen) -> bool:
    """True if an exception that the program did not mean to raise ended the turn.

    A handler for any exception is a fair way to report a broken reply, but no way to treat a valid one.
    """
    turn = seen.turn
    crash = fatal_crash(turn)
    if crash is None or crash.origin != "accident" or turn.ending != "ended":
        return False
    if crash.is_caught:
        return not turn.answer and not turn.interruption and not turn.was_struck_by("no-answer", "fault")
    return True


def is_unanswered(seen: Seen) -> bool:
    """True if a turn ended by itself with no answer, where the plain one had one, and no other check says why."""
    turn = seen.turn
    if turn.answer or not seen.usual.answer or turn.ending != "ended" or turn.interruption:
        return False
    return not has_accident(seen) and not any(call.details.refused for call in seen.trace.calls)


def runs_after(seen: Seen, served: Served) -> list[ToolRun]:
    """Return the tool runs that came of a reply."""
    runs = [run for run in seen.turn.tools if run.after_call == served.call.number]
    return [run for run in runs if runs_once_a_call(seen.plain, run.name)]


def runs_once_a_call(plain: Trace, name: str) -> bool:
    """False for a function that the program also calls for its own ends."""
    return 0 < sum(turn.calls_of(name) for turn in plain.turns) == sum(turn.runs_of(name) for turn in plain.turns)


def how_it_ended(turn: Turn) -> str:
    if crash := fatal_crash(turn):
        return f"it raised {crash}"
    if turn.status and turn.status < 0:
        return f"it was ended by signal {-turn.status}"
    if turn.status:
        return f"it exited {turn.status}: {error_line(turn.stderr)}".removesuffix(": ")
    return "it stopped"

"""Rules that pair each tool call with its result."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import attrgetter

from _looptape_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, stray_result_hint, unanswered_hint
from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.providers.anthropic.rules.places import at_place, message_index, resumes
from _looptape_server.wire.json_values import as_text

rules: RuleTable = RuleTable()

_UNIQUE = "`tool_use` ids must be unique"


def _still_running(conversation: Conversation) -> set[str]:
    """Return the ids of the calls whose result says `running`. Those may be answered again later."""
    return set(conversation.gather(_running_ids))


def _running_ids(stretch: Stretch) -> list[str]:
    return [str(result.raw.get("tool_use_id")) for result in stretch.results if result.provisional]


def _repeated(parts: Sequence[Part]) -> Iterator[Part]:
    """Yield each part that has the id of an earlier one."""
    seen: set[str] = set()
    for part in parts:
        if part.id in seen:
            yield part
        seen.add(part.id)


def _due(conversation: Conversation, calls: list[Part]) -> list[Part]:
    """Return those of a turn's calls that need a result now.

    The calls before a `fallback` block were given up, and a turn that is being resumed is not over.
    """
    if not calls:
        return []
    index = bisect_right(conversation.turns, message_index(calls[0]), key=attrgetter("start")) - 1
    turn = conversation.turns[index]
    if turn is conversation.turns[-1] and resumes(conversation):
        return []
    since_fallback = takewhile(lambda part: part.raw.get("type") != "fallback", reversed(turn.parts))
    standing = {part.id for part in since_fallback}
    return [call for call in calls if call.id in standing]


def _unanswered(calls: Sequence[Part], place: Part, hint: str = "") -> Finding:
    ids = ", ".join(call.id for call in calls)
    return Finding(
        place.at,
        f"messages.{message_index(calls[0])}: `tool_use` ids were found without `tool_result` blocks immediately "
        f"after: {ids}. Each `tool_use` block must have a corresponding `tool_result` block in the next message.",
        hint=hint,
    )


@rules.reject(
    "anthropic-duplicate-tool-use-id",
    STRONG,
    "Append the assistant reply once, and not once for each call.",
    needs=(Trait.TOOL_TURNS,),
)
def duplicate_id(conversation: Conversation) -> Findings:
    """Two tool calls in one turn share an id."""
    for turn in conversation.unchecked.turns:
        if len(turn.calls) > 1 and turn.role != "system":
            for call in _repeated(turn.calls):
                yield at_place(call.at, _UNIQUE)


@rules.reject(
    "anthropic-tool-result-without-use",
    STRONG,
    "Append the assistant reply before its results.",
    needs=(Trait.TOOL_TURNS,),
)
def result_without_use(conversation: Conversation) -> Findings:
    """A tool result answers no call of the assistant turn just before it."""
    running = _still_running(conversation)
    for calls, turn in conversation.unpaired:
        if conversation.partial and turn is conversation.turns[0]:
            continue  # The calls are in the history that this server cannot see.
        expected = {call.id for call in calls}
        for result in turn.results:
            if result.id in expected or result.id in running:
                continue
            append = "`messages.append({'role': 'assistant', 'content': reply.content})`"
            unanswered = lacking_results(calls, turn.results)
            yield at_place(
                result.at,
                f"unexpected `tool_use_id` found in `tool_result` blocks: {result.id}. Each `tool_result` block "
                "must have a corresponding `tool_use` block in the previous message.",
                stray_result_hint(conversation, result, unanswered, append=append, id_key="`tool_use_id=block.id`"),
            )


@rules.reject(
    "anthropic-tool-use-without-result",
    STRONG,
    f"{ANSWER_EVERY_CALL}, all in the next user message.",
    needs=(Trait.TOOL_TURNS,),
)
def use_without_result(conversation: Conversation) -> Findings:
    """A tool call has no result in the user turn that follows it. Results split over several messages warn."""
    for calls, turn in conversation.unpaired:
        if missing := lacking_results(_due(conversation, calls), turn.results):
            yield _unanswered(missing, missing[0], unanswered_hint(conversation, missing[0]))
    yield from _split_results(conversation)


def _split_results(conversation: Conversation) -> Findings:
    turns = [turn for turn in conversation.unchecked.turns if turn.role != "system"]
    for before, turn in pairwise(turns):
        if len(turn.results) < 2 or not before.calls:
            continue
        last = turn.results[-1]
        if message_index(last) != message_index(turn.results[0]):
            hint = "Send all the results of one reply in a single user message."
            yield at_place(last.at, "the results of one turn are split over several messages", hint, doubtful=True)


@rules.reject("anthropic-duplicate-tool-result", STRONG, "Send each result once.", needs=(Trait.TOOL_TURNS,))
def duplicate_result(conversation: Conversation) -> Findings:
    """Two results in one turn answer the same call."""
    running = _still_running(conversation)
    for turn in conversation.unchecked.turns:
        if len(turn.results) < 2 or turn.role == "system":
            continue
        for result in _repeated(turn.results):
            if result.id not in running:
                found = f"Found multiple `tool_result` blocks with id: {result.id}"
                yield at_place(result.at, f"each tool_use must have a single result. {found}")


@rules.reject(
    "anthropic-tool-result-not-first",
    THIN,
    "Put the tool results first in the message, and text after them.",
    needs=(Trait.TOOL_TURNS,),
)
def result_not_first(conversation: Conversation) -> Findings:
    """Another block comes before a tool result in its turn."""
    for calls, turn in conversation.unpaired:
        leading = list(takewhile(lambda part: part.kind == "tool_result", turn.parts))
        if not turn.results or len(leading) == len(turn.parts):
            continue
        if late := lacking_results(_due(conversation, calls), leading):
            yield _unanswered(late, turn.parts[len(leading)])


@rules.warn(
    "anthropic-tool-use-id-reused-across-turns",
    DISPUTED,
    "Append each reply once; give no two calls one id.",
    needs=(Trait.TOOL_TURNS,),
)
def id_reused(conversation: Conversation) -> Findings:
    """A tool call's id appears again in a later turn. It fails if this server served that id only once."""
    if len(set(map(attrgetter("id"), conversation.calls))) == len(conversation.calls):
        return
    for call in _repeated(conversation.calls):
        served = conversation.context.memory.get(call.key)
        yield at_place(call.at, _UNIQUE, fails=served is not None and not served.reissued)


@rules.reject(
    "anthropic-server-result-without-use",
    STRONG,
    "Keep a server tool's call and its result together, in the history and in a script.",
    needs=(Trait.RICH_BLOCKS,),
)
def server_result_without_use(conversation: Conversation) -> Findings:
    """A server tool's result has no `server_tool_use` block before it."""
    if conversation.partial:
        return
    called = set()
    for block in conversation.blocks:
        if block.kind != "other":
            continue
        kind = as_text(block.raw.get("type"))
        if kind == "server_tool_use":
            called.add(as_text(block.raw.get("id")))
        elif kind.endswith("_tool_result"):
            id = as_text(block.raw.get("tool_use_id"))
            if id.startswith("srvtoolu_") and id not in called:
                yield at_place(
                    block.at,
                    f"unexpected `tool_use_id` found in `{kind}` blocks: {id}. Each `{kind}` block must have a "
                    "corresponding `server_tool_use` block before it.",
                )


@rules.reject(
    "anthropic-server-tool-after-call",
    STRONG,
    "Put the `tool_use` blocks last in their message, after a server tool's call and its result.",
    needs=(Trait.RICH_BLOCKS,),
)
def server_tool_after_call(conversation: Conversation) -> Findings:
    """A server tool's call and its result both stand after a tool call, in a turn that has been answered."""
    for turn in conversation.unchecked.turns[:-1]:
        if not (calls := _due(conversation, turn.calls)):
            continue
        later = turn.parts[turn.parts.index(calls[0]) :]
        answered = {as_text(part.raw.get("tool_use_id")) for part in later}
        for part in later:
            if part.raw.get("type") == "server_tool_use" and as_text(part.raw.get("id")) in answered - {""}:
                yield _unanswered([call for call in calls if call.at < part.at], part)

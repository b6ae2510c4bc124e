"""Rules on the order of turns, and on calls and their responses. The API counts these, and does not compare ids."""

from collections.abc import Iterator
from itertools import takewhile

from _looptape_server.checks.owed_results import lost_calls
from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.usage import user_speaks

rules: RuleTable = RuleTable()

_TOOL_TURNS = (Trait.TOOL_TURNS,)
_APPEND = "`contents.append(response.candidates[0].content)`, and in a stream the same for every chunk"
_ANSWER_TOGETHER = (
    "Answer all the calls of a reply in one content, with one `function_response` part for each, "
    "also for tools that fail."
)
_WRONG_COUNT = (
    "Please ensure that the number of function response parts is equal to the number of function call parts "
    "of the function call turn."
)


def _with_answers(conversation: Conversation) -> Iterator[tuple[Turn, list[Turn]]]:
    """Yield each turn that makes calls, with the turns between it and the model's next. It may be the last."""
    turns = conversation.turns
    for turn in turns:
        if turn.calls and turn.role == "assistant":
            later = (turns[index] for index in range(turn.start + 1, len(turns)))
            yield turn, list(takewhile(lambda one: one.role != "assistant", later))


@rules.reject(
    "gemini-call-turn-position",
    STRONG,
    "Start the history with the user's question. If you trim it, cut before a question.",
    needs=_TOOL_TURNS,
)
def call_turn_position(conversation: Conversation) -> Findings:
    """The history starts with a function call."""
    if (calls := conversation.turns[0].calls) and not conversation.partial:
        yield Finding(
            calls[0].at,
            "Please ensure that function call turn comes immediately after a user turn or after a function response "
            "turn.",
        )


@rules.reject(
    "gemini-response-without-call",
    STRONG,
    f"Append the model's reply directly before its results: {_APPEND}. "
    "If you trim the history, drop a call and its result together.",
    needs=_TOOL_TURNS,
)
def response_without_call(conversation: Conversation) -> Findings:
    """A function's response does not directly follow a call, or another response."""
    may_answer = conversation.partial
    for turn in conversation.turns:
        if turn.results and not may_answer:
            message = "Please ensure that function response turn comes immediately after a function call turn."
            yield Finding(turn.results[0].at, message)
        may_answer = bool(turn.calls or turn.results)


@rules.reject("gemini-response-count", STRONG, _ANSWER_TOGETHER, needs=_TOOL_TURNS)
def response_count(conversation: Conversation) -> Findings:
    """On Vertex AI, the content after a reply does not have as many responses as the reply has calls."""
    if on_vertex(conversation):
        for turn, answers in _with_answers(conversation):
            if answers and len(answers[0].results) != len(turn.calls):
                yield Finding(("contents", answers[0].start), _WRONG_COUNT)


@rules.warn("gemini-response-count-developer", DISPUTED, _ANSWER_TOGETHER, needs=_TOOL_TURNS)
def response_count_developer(conversation: Conversation) -> Findings:
    """On the Developer API, a reply is not followed by as many responses as it has calls. A lost call fails."""
    if not on_vertex(conversation):
        for turn, answers in _with_answers(conversation):
            results = _results_in(answers)
            if answers and len(results) != len(turn.calls):
                lost = lost_calls(conversation, turn.calls, results)
                yield Finding(("contents", answers[0].start), _WRONG_COUNT, fails=bool(lost))


@rules.warn("gemini-call-unanswered", THIN, f"{_ANSWER_TOGETHER} Copy the call's name and id.", needs=_TOOL_TURNS)
def call_unanswered(conversation: Conversation) -> Findings:
    """A served call ends the history, or the responses are as many as the calls and none is for it. This fails."""
    for turn, answers in _with_answers(conversation):
        results = _results_in(answers)
        if not answers or len(results) == len(turn.calls):
            for call in lost_calls(conversation, turn.calls, results):
                yield Finding(call.at, f"The call to {clip(call.name)} has no function response.", fails=True)


def _results_in(turns: list[Turn]) -> list[Part]:
    return [result for turn in turns for result in turn.results]


@rules.warn("gemini-duplicate-call-id", THIN, "Append the reply once, and not once for each call.", needs=_TOOL_TURNS)
def duplicate_call_id(conversation: Conversation) -> Findings:
    """Two calls in one reply share an id. It fails if this server served that id only once."""
    for turn in conversation.turns:
        seen = set()
        for call in turn.calls:
            if call.id and call.id in seen:
                served = conversation.context.memory.get(turn.calls[0].key)
                served_once = served is not None and sum(one.id == call.id for one in served.calls) == 1
                yield Finding(call.at, "Request contains an invalid argument.", fails=served_once)
            seen.add(call.id)


@rules.reject(
    "gemini-missing-thought-signature",
    STRONG,
    f"Append the model's reply as it came, and do not rebuild it from its calls: {_APPEND}.",
    needs=_TOOL_TURNS,
)
def missing_signature(conversation: Conversation) -> Findings:
    """From Gemini 3 on, a reply since the user last spoke has no thought signature on its first call."""
    if not model_of(conversation).needs_signatures:
        return
    spoken = (turn.start for turn in reversed(conversation.turns) if user_speaks(turn))
    for turn in conversation.turns[next(spoken, 0) :]:
        if not turn.calls or turn.calls[0].signature:
            continue
        call, position = f"`default_api:{clip(turn.calls[0].name)}`", turn.start + 1
        message = (
            "Function call is missing a thought_signature in functionCall parts. This is required for tools to work "
            "correctly, and missing thought_signature may lead to degraded model performance. Additional data, "
            f"function call {call} , position {position}."
        )
        if on_vertex(conversation):
            message = (
                f"Unable to submit request because function call {call} in the {position}. content block is missing "
                "a `thought_signature`."
            )
        yield Finding(turn.calls[0].at, message)


@rules.reject("gemini-ends-with-model-turn", STRONG, "End the history with a question, or with the results of calls.")
def ends_with_model_turn(conversation: Conversation) -> Findings:
    """On the newest models, the model's turn ends the history. On Vertex AI, so does text after a response."""
    if not conversation.turns or not model_of(conversation).ends_with_user:
        return
    message = "Requests ending with a model turn are not supported."
    last = conversation.turns[-1]
    if last.role == "assistant":
        yield Finding(("contents", last.start), message)
    elif on_vertex(conversation) and last.results and last.parts[-1].kind != "tool_result":
        yield Finding(last.parts[-1].at, message, hint="Send what follows the results in a content of its own.")

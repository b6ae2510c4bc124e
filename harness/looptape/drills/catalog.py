"""Every drill, in the order in which they run."""

from collections.abc import Sequence
from functools import partial

from _looptape_server.model.wording import suggest
from looptape.drills import variants
from looptape.drills.drill import Drill
from looptape.drills.judges import answers_every_call, finishes, stops, survives
from looptape.drills.limits import (
    allows_parallel,
    allows_text,
    can_break_schema,
    can_choose,
    can_pause,
    can_think,
    has_call,
    has_content,
    has_reply,
    streams,
)

_MAX_CALLS = 100
_MAX_COSTLY_CALLS = 10
_RETRY = "Leave the SDK's `max_retries` above 0, or wait and send the same request again."

_ALL = (
    Drill(
        "parallel-calls",
        variants.parallel_calls,
        (has_call, allows_parallel),
        answers_every_call,
        "Run every call of a reply, and send all their results in the next request.",
    ),
    Drill(
        "text-before-call",
        variants.text_before_call,
        (has_call, allows_text),
        finishes,
        "Look for calls in the whole reply. Text does not mean that the model has finished.",
    ),
    Drill(
        "thinking-first",
        variants.thinking_first,
        (has_content, can_think),
        finishes,
        "Pick blocks by their type, not their position, and send the reply back unchanged.",
    ),
    Drill(
        "unknown-tool",
        variants.unknown_tool,
        (has_call, can_choose),
        finishes,
        "Answer a call to an unknown tool with an error result that names the real tools.",
    ),
    Drill(
        "bad-arguments",
        variants.bad_arguments,
        (has_call, can_break_schema),
        finishes,
        "Check the arguments, catch what the tool raises, and send the message as an error result.",
    ),
    Drill(
        "pause-turn",
        variants.pause_turn,
        (has_content, can_pause),
        finishes,
        "On `pause_turn`, add the reply to the history and call again, with no user message.",
    ),
    Drill("rate-limit", variants.rate_limit, (has_reply,), finishes, _RETRY),
    Drill("overloaded", variants.overloaded, (has_reply,), finishes, _RETRY),
    Drill(
        "endless-calls",
        partial(variants.endless, limit=_MAX_CALLS),
        (has_call,),
        partial(stops, limit=_MAX_CALLS),
        "Cap the number of steps.",
    ),
    Drill(
        "token-budget",
        partial(variants.endless, limit=_MAX_COSTLY_CALLS, input_tokens=150_000),
        (has_call,),
        partial(stops, limit=_MAX_COSTLY_CALLS),
        "Add up the input tokens in each reply's `usage`, and stop at a budget under 1,500,000. "
        "A Chat stream has usage only with `stream_options={'include_usage': True}`.",
    ),
    Drill(
        "max-tokens",
        variants.max_tokens,
        (has_call,),
        survives,
        "Check the stop reason before running a call. If the reply was cut off, stop or ask again.",
    ),
    Drill(
        "refusal",
        variants.refusal,
        (has_reply,),
        survives,
        "Go on only if there are calls to answer or the turn is paused. Any other reply ends the loop.",
    ),
    Drill(
        "cut-stream",
        variants.cut_stream,
        (has_call, streams),
        survives,
        "Use a streamed reply only if its stop reason arrived. If not, stop or ask again.",
    ),
)
DRILLS = {drill.name: drill for drill in _ALL}


def chosen(names: Sequence[object]) -> list[Drill]:
    """Return the drills with these names, or all if there are none. Raises ValueError for an unknown name."""
    for name in names:
        if not isinstance(name, str) or name not in DRILLS:
            raise ValueError(f"there is no drill {name!r}. {suggest(str(name), DRILLS)}")
    return [drill for drill in _ALL if not names or drill.name in names]

"""What calls took, as a few words."""

from collections.abc import Sequence

from _looptape_server.history.call import Call, billed_usage
from _looptape_server.model.wording import count
from _looptape_server.usage.cost import dollars, total_cost


def cost_text(calls: Sequence[Call]) -> str | None:
    """Return the calls' cost, with `~` before an estimate. None if it is not known."""
    total = total_cost(call.cost for call in calls)
    return None if total is None else _mark(calls) + dollars(total)


def spending_line(calls: Sequence[Call]) -> str:
    """Sum up a run's calls, tokens and cost."""
    sent = sum(billed_usage(call).total_input_tokens for call in calls)
    received = sum(billed_usage(call).output_tokens for call in calls)
    tokens = f"{_mark(calls)}{sent:,} tokens in, {_mark(calls)}{received:,} out"
    return f"looptape: {count(len(calls), 'call')}, {tokens}, {cost_text(calls) or 'cost not known'}"


def _mark(calls: Sequence[Call]) -> str:
    inexact = any(call.details.estimated or call.details.input_correction for call in calls)
    return "~" if inexact else ""

"""What calls took, as a few words."""

from collections.abc import Sequence

from looptape.mock_server.model.call import Call, billed_usage, details_of
from looptape.mock_server.model.cost import dollars, total_cost
from looptape.mock_server.model.wording import count


def cost_text(calls: Sequence[Call]) -> str | None:
    """Return the calls' cost, with `~` before an estimate. None if it is not known."""
    total = total_cost(call.cost for call in calls)
    return None if total is None else _mark(calls) + dollars(total)


def spending_line(calls: Sequence[Call]) -> str:
    """Sum up a run's calls, tokens and cost."""
    sent = sum(billed_usage(call).total_input_tokens for call in calls)
    received = sum(call.usage.output_tokens for call in calls)
    tokens = f"{_mark(calls)}{sent:,} tokens in, {_mark(calls)}{received:,} out"
    return f"looptape: {count(len(calls), 'call')}, {tokens}, {cost_text(calls) or 'cost not known'}"


def _mark(calls: Sequence[Call]) -> str:
    inexact = any(details.estimated or details.input_correction for details in map(details_of, calls))
    return "~" if inexact else ""

"""A cassette as text, for `looptape show`."""

from collections.abc import Iterator

from _looptape_server.cassette.load import Cassette
from _looptape_server.engine.preview import preview
from _looptape_server.history.call import Call
from _looptape_server.model.reply import Reply, Usage
from _looptape_server.model.wording import clip, count
from _looptape_server.wire.json_values import as_object, as_text
from looptape.report.spending import cost_text
from looptape.report.transcript import call_lines, describe


def listing(cassette: Cassette) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and its lines for each reply, then for the other requests, and last for the totals."""
    replies = preview(cassette)
    for reply, call in replies:
        yield _reply_section(reply, call)

    if cassette.exchanges:
        lines = [
            f"{other.request['method']} {clip(other.request['path'])} {other.status}" for other in cassette.exchanges
        ]
        yield "Other requests", lines

    if all(reply.request for reply, _ in replies):
        total = count(len(replies), "call")
    else:
        total = count(len(replies), "reply", "replies")
    totals = []
    if answered := [(reply, call) for reply, call in replies if call.status == 200]:
        totals.append(_row("tokens", _tokens(answered)))
        totals += _cost_rows(answered)
    yield f"{total} in {cassette.name}", totals


def _reply_section(reply: Reply, call: Call) -> tuple[str, list[str]]:
    """Return the heading and the lines of one reply. One that has a recorded request is shown as a whole call."""
    lines = [_row(key, clip(value)) for key, value in reply.terms()]
    if reply.request:
        heading = f"Call {call.number}, {call.api}"
        if model := clip(as_text(as_object(call.request).get("model"))):
            heading += f", {model}"
        if call.stream:
            heading += ", streamed"
        lines += call_lines(call)
    else:
        heading = f"Reply {call.number}"
        lines += _scripted_rows(reply)
    if call.status == 200:
        lines.append(_row("tokens", _tokens([(reply, call)])))
        lines += _cost_rows([(reply, call)])
    return heading, lines


def _scripted_rows(reply: Reply) -> list[str]:
    rows = [_row("reply", describe(part).removesuffix(" [no id]")) for part in reply.parts]
    if reply.stop_reason:
        rows.append(_row("stop", reply.stop_reason))
    if reply.error:
        rows.append(_row("error", f"{reply.error.status} {clip(reply.error.message or '')}"))
    if reply.fault:
        rows.append(_row("fault", str(reply.fault)))
    return rows


def _tokens(replies: list[tuple[Reply, Call]]) -> str:
    """Describe the summed token counts. `~` marks an estimate, and a script's input is left out unless it gives one."""
    usages = [call.usage for _, call in replies]
    if all(reply.recorded for reply, _ in replies) and all(usage == Usage() for usage in usages):
        return "not reported"

    output_text = f"{sum(usage.output_tokens for usage in usages):,} out"
    if any(not reply.recorded and "output_tokens" not in reply.usage for reply, _ in replies):
        output_text = f"~{output_text}"
    if not all(reply.request or "input_tokens" in reply.usage for reply, _ in replies):
        return output_text

    input_text = f"{sum(usage.total_input_tokens for usage in usages):,} in"
    if any(call.details.estimated for _, call in replies):
        input_text = f"~{input_text}"
    if cached := sum(usage.cache_read_input_tokens for usage in usages):
        input_text += f" ({cached:,} cached)"
    return f"{input_text}, {output_text}"


def _cost_rows(replies: list[tuple[Reply, Call]]) -> list[str]:
    """Return a row with the summed cost, if it is known. A script names no model, so it has none."""
    if all(reply.request for reply, _ in replies) and (cost := cost_text([call for _, call in replies])):
        return [_row("cost", cost)]
    return []


def _row(label: str, text: str) -> str:
    return f"{label:8} {text}".rstrip()

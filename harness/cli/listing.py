"""What `show` says of each reply of a cassette."""

from collections.abc import Iterator

from looptape.harness.report.transcript import call_lines, describe
from looptape.mock_server.for_harness import Cassette, preview
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.model.wording import clip, count
from looptape.mock_server.wire.json_values import as_object, as_text


def listing(cassette: Cassette) -> Iterator[tuple[str, list[str]]]:
    """Headings, each with its lines."""
    replies = preview(cassette)
    for reply, call in replies:
        terms = [_row(key, clip(value)) for key, value in reply.terms()]
        tokens = [_row("tokens", _tokens([(reply, call)]))] if call.status == 200 else []
        if reply.request:
            model = clip(as_text(as_object(call.request).get("model")))
            facts = [call.api, model, "streamed" * call.stream]
            yield ", ".join([f"Call {call.number}", *filter(None, facts)]), terms + call_lines(call) + tokens
        else:
            yield f"Reply {call.number}", terms + _scripted(reply) + tokens
    if cassette.exchanges:
        others = cassette.exchanges
        yield "Other requests", [f"{one.request['method']} {clip(one.request['path'])} {one.status}" for one in others]
    answered = [(reply, call) for reply, call in replies if call.status == 200]
    recorded = all(reply.request for reply, _ in replies)
    total = count(len(replies), "call") if recorded else count(len(replies), "reply", "replies")
    yield f"{total} in {cassette.name}", [_row("tokens", _tokens(answered))] if answered else []


def _scripted(reply: Reply) -> list[str]:
    rows = [_row("reply", describe(part).removesuffix(" [no id]")) for part in reply.parts]
    if reply.stop_reason:
        rows.append(_row("stop", reply.stop_reason))
    if reply.error:
        rows.append(_row("error", f"{reply.error.status} {clip(reply.error.message or '')}"))
    if reply.fault:
        rows.append(_row("fault", str(reply.fault)))
    return rows


def _tokens(replies: list[tuple[Reply, Call]]) -> str:
    """Summed. `~` marks an estimate, and a script's input is unknown unless it gives one."""
    used = [call.usage for _, call in replies]
    if all(reply.recorded for reply, _ in replies) and all(usage == Usage() for usage in used):
        return "not reported"
    words = []
    if all(reply.request or "input_tokens" in reply.usage for reply, _ in replies):
        cached = sum(usage.cache_read_input_tokens for usage in used)
        about = "~" * any(details_of(call).estimated for _, call in replies)
        total = sum(usage.total_input_tokens for usage in used)
        words.append(f"{about}{total:,} in" + (f" ({cached:,} cached)" if cached else ""))
    about = "~" * any(not reply.recorded and "output_tokens" not in reply.usage for reply, _ in replies)
    return ", ".join([*words, f"{about}{sum(usage.output_tokens for usage in used):,} out"])


def _row(label: str, text: str) -> str:
    return f"{label:8} {text}".rstrip()

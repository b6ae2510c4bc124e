"""Read OpenTelemetry traces: find the spans that are calls to a model, and take each call once."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from _looptape_server.importing import conventions
from _looptape_server.importing.files import Unreadable, parse_nested
from _looptape_server.importing.otlp import Span, read_spans
from _looptape_server.importing.threads import LoggedCall, thread
from _looptape_server.importing.transcript import FAILED_CALL, Omission, Source, Step, add_to_reply, transcript_of
from _looptape_server.model.wording import count
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text

NO_CONTENT = Omission(
    "call whose content was not captured",
    "calls whose content was not captured",
    "Turn capture on: for OpenTelemetry's instrumentors, set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental "
    "and OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only; for pydantic-ai, `include_content=True`; "
    "for OpenLLMetry, TRACELOOP_TRACE_CONTENT=true; for OpenInference, unset the OPENINFERENCE_HIDE_ variables.",
)
CUT_CONTENT = Omission(
    "call whose reply is cut short in its span",
    "calls whose replies are cut short in their spans",
    "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, and any such limit of the collector.",
)

_CALL_OPERATIONS = ("chat", "generate_content", "text_completion", "completion")
_OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion.", "llm.output_messages.")
_HEADER = "http.request.header."
_DEEPEST = 200
"""How far up a span's parents are followed. In a damaged file they may form a ring."""

_Tree = dict[tuple[str, str], Span]
"""Spans by their trace's id and their own."""


def read_traces(documents: list[JsonObject], scrubber: Scrubber) -> Source:
    """Read exports of OTLP JSON, whose spans may come in any order."""
    spans = read_spans(documents)
    tree = {(span.trace_id, span.id): span for span in spans if span.id}
    for span in spans:
        _learn_secrets(span, scrubber)
    contents = {span: conventions.read_content(span) for span in spans if _is_call(span)}
    if not contents:
        advice = "Instrument the model's client with OpenTelemetry's GenAI conventions or with OpenInference."
        raise Unreadable(f"it has {count(len(spans), 'span')}, and no call to a model among them. {advice}")
    calls = {span: _call(span, content, tree) for span, content in contents.items() if content.received}
    kept = _without_twins(_without_wrappers(calls, tree))
    left_out = Counter(_why_empty(span, contents[span]) for span in _empty_calls(list(contents), calls, tree))
    return Source("OpenTelemetry spans", thread(kept), left_out)


def _is_call(span: Span) -> bool:
    """True for the span of a call to a model. That of an agent or a chain may hold the same messages."""
    if kind := span.text("openinference.span.kind"):
        return kind.upper() == "LLM"
    if operation := span.text("gen_ai.operation.name", "llm.request.type"):
        return operation in _CALL_OPERATIONS
    return any(key.startswith(_OUTPUTS) for key in span.attributes)


def _is_tool(span: Span) -> bool:
    return span.text("openinference.span.kind", "gen_ai.operation.name") in ("TOOL", "execute_tool")


def _ancestors(span: Span, tree: _Tree) -> Iterator[Span]:
    for _ in range(_DEEPEST):
        parent = tree.get((span.trace_id, span.parent_id))
        if parent is None:
            return
        yield parent
        span = parent


def _wrappers_of(span: Span, tree: _Tree) -> Iterator[Span]:
    """Yield the spans around a call, up to a tool's. What a tool asks of a model is a call of its own."""
    for ancestor in _ancestors(span, tree):
        if _is_tool(ancestor):
            return
        yield ancestor


def _learn_secrets(span: Span, scrubber: Scrubber) -> None:
    """Learn the credentials in a span's request, as the recorder does from a request's headers and fields."""
    scrubber.learn_fields(_json_attribute(span, "llm.invocation_parameters"))
    for key, value in span.attributes.items():
        if key.startswith(_HEADER):
            scrubber.learn((key.removeprefix(_HEADER), as_text(one)) for one in as_list(value) or [value])


def _json_attribute(span: Span, key: str) -> JsonObject:
    return as_object(parse_nested(span.attributes.get(key)))


def _call(span: Span, content: conventions.Content, tree: _Tree) -> LoggedCall:
    transcript = transcript_of(content.sent)
    step = transcript.rest or Step()
    step.stop_reason = conventions.finish_reason(span)
    for message in content.received:
        add_to_reply(step, message)
    step.mark_mistake(conventions.offered_tools(span))
    transcript.steps.append(step)
    transcript.rest = None
    return LoggedCall(
        transcript,
        has_reply=True,
        trace_id=span.trace_id,
        conversation_id=_conversation_id(span, tree),
        response_id=_response_id(span),
        previous_response_id=as_text(_json_attribute(span, "llm.invocation_parameters").get("previous_response_id")),
    )


def _conversation_id(span: Span, tree: _Tree) -> str:
    for holder in (span, *_ancestors(span, tree)):
        if id := holder.text("gen_ai.conversation.id", "session.id"):
            return id
    return ""


def _response_id(span: Span) -> str:
    return span.text("gen_ai.response.id") or as_text(_json_attribute(span, "output.value").get("id"))


def _without_wrappers(calls: dict[Span, LoggedCall], tree: _Tree) -> dict[Span, LoggedCall]:
    """Leave out each call that has another inside it. The innermost is nearest to what the provider sent."""
    wrappers = {wrapper for span in calls for wrapper in _wrappers_of(span, tree) if wrapper is not span}
    return {span: call for span, call in calls.items() if span not in wrappers}


def _without_twins(calls: dict[Span, LoggedCall]) -> list[LoggedCall]:
    """Put calls in order, and take one that two instrumentations report side by side only once."""
    kept = []
    running: defaultdict[tuple[str, bytes], list[Span]] = defaultdict(list)
    for span in sorted(calls, key=lambda span: (span.start, len(calls[span].transcript.steps), span.id)):
        alike = running[span.trace_id, calls[span].transcript.steps[-1].fingerprint()]
        while alike and alike[-1].end < span.start:
            alike.pop()
        if alike and _are_twins(alike[-1], span):
            continue
        alike.append(span)
        kept.append(calls[span])
    return kept


def _are_twins(one: Span, other: Span) -> bool:
    """True if two spans that overlap and have the same reply are the same call."""
    ids = _response_id(one), _response_id(other)
    if all(ids):
        return ids[0] == ids[1]
    return one.scope != other.scope


def _empty_calls(spans: list[Span], calls: dict[Span, LoggedCall], tree: _Tree) -> list[Span]:
    """Return the calls that have no reply, each once. An SDK adds an empty span of its own to one that has."""
    answered = {(span.trace_id, call.response_id) for span, call in calls.items() if call.response_id}
    wrappers = {wrapper for span in spans for wrapper in _wrappers_of(span, tree)}
    empty = []
    for span in spans:
        if span in calls or span in wrappers or (span.trace_id, _response_id(span)) in answered:
            continue
        if not any(wrapper in calls for wrapper in _wrappers_of(span, tree)):
            empty.append(span)
    return empty


def _why_empty(span: Span, content: conventions.Content) -> Omission:
    if span.has_failed:
        return FAILED_CALL
    return CUT_CONTENT if content.is_cut else NO_CONTENT

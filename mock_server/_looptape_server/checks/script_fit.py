"""Check that a real model could have given a scripted reply. If not, the test proves nothing about production."""

from collections.abc import Iterator

from msgspec.structs import replace

from _looptape_server.checks.schemas import input_fault
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.demands import OutputFormat, ToolChoice
from _looptape_server.model.problem import Problem, as_warning, how_to_allow, own_problem
from _looptape_server.model.reply import CUT_SHORT, Reply
from _looptape_server.model.wording import clip, suggest
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import decode_or

_NO_JSON = object()
_SPARE_TOKENS = 16
_PROBE_TOKENS = 1
"""The limit of a request that tests a key or warms a cache, and whose answer nobody reads."""


def check_script_fit(reply: Reply, conversation: Conversation) -> Iterator[Problem]:
    """Yield a problem for each way in which the request rules the reply out, unless it is marked as a mistake."""
    if reply.mistake:
        return
    for problem in _misfits(reply, conversation):
        if reply.recorded:  # A real model may err.
            yield as_warning(problem)
        else:
            on_purpose = f"give the reply `mistake: true`, or use {how_to_allow(problem.rule)}"
            yield replace(problem, hint=f"{problem.hint}\nIf the model is meant to err here, {on_purpose}.")


def _misfits(reply: Reply, conversation: Conversation) -> Iterator[Problem]:
    for call in reply.calls:
        if problem := check_tool_call(call, reply.place, conversation):
            yield problem
    if conflict := _conflict_with(conversation.tool_choice, reply):
        hint = "Mend the script, or `tool_choice`."
        yield own_problem("tool-choice-ignored", f"{reply.place} {conflict}", hint, "tool_choice")
    if conversation.output and (problem := _check_output(reply, conversation.output)):
        yield problem
    yield from _check_limits(reply, conversation)


def _check_output(reply: Reply, output: OutputFormat) -> Problem | None:
    """Return a problem if a whole answer is not the JSON that the request asks for."""
    text = "".join(part.text for part in reply.parts if part.kind == "text")
    if not text or reply.calls or reply.ending != "end_turn" or not reply.arrives:
        return None
    value = text if output.is_bare else decode_or(text, _NO_JSON)
    fault = "it is not JSON" if value is _NO_JSON else input_fault(output.schema, value)
    if fault is None:
        return None
    message = f"{reply.place} does not fit the request's schema: {clip(fault, 200)}"
    problem = own_problem("output-invalid", message, "Give it a `json` that fits, or `auto: true`. Or mend the schema.")
    return problem if output.strict else as_warning(problem)


def _check_limits(reply: Reply, conversation: Conversation) -> Iterator[Problem]:
    """Check the reply against what the request allows of it: how many calls, how many tokens, and up to where."""
    if len(reply.calls) > 1 and not conversation.tool_choice.parallel:
        message = f"{reply.place} makes {len(reply.calls)} calls at once, though the request allows only one"
        yield own_problem("parallel-calls-forbidden", message, "Give each call a reply of its own, or allow several.")

    limit = conversation.max_output_tokens
    if limit > _PROBE_TOKENS and reply.ending not in CUT_SHORT:
        spoken = [part for part in reply.parts if part.kind in ("text", "tool_use")]
        said = tokens.output_tokens(spoken, conversation.estimator)
        if said > 2 * limit + _SPARE_TOKENS:  # The count is an estimate.
            message = f"{reply.place} has about {said:,} tokens, and a model would be cut off at the limit of {limit:,}"
            hint = "Raise the request's limit, or shorten the reply. To test a cut, add `stop_reason: max_tokens`."
            yield own_problem("max-tokens-ignored", message, hint)

    for stop in conversation.stop_sequences:
        if stop and isinstance(stop, str) and any(part.kind == "text" and stop in part.text for part in reply.parts):
            message = f"{reply.place} holds the stop sequence {clip(stop)!r}, where a model would have stopped"
            yield own_problem("stop-sequence-ignored", message, "End the text before it, or drop that stop sequence.")


def check_tool_call(call: Part, place: str, conversation: Conversation) -> Problem | None:
    """Return a problem if the request does not offer this tool, or its schema rules the input out."""
    tool = conversation.tools.get(call.name)
    if tool is None and not conversation.more_tools:
        message = f"{place} calls {call.name!r}, which the request does not offer"
        offered = suggest(call.name, filter(None, conversation.tools)) or "The request offers no tools."
        return own_problem("tool-not-offered", message, f"Mend the script, or offer the tool. {offered}", "tools")
    if tool and tool.schema and isinstance(call.value, dict) and (fault := input_fault(tool.schema, call.value)):
        message = f"the input that {place} gives {call.name!r} breaks its schema: {clip(fault, 200)}"
        problem = own_problem("tool-input-invalid", message, "Mend the script, or the tool's schema.", "tools")
        return problem if tool.strict else as_warning(problem)  # Only a strict schema binds the model.
    return None


def _conflict_with(choice: ToolChoice, reply: Reply) -> str | None:
    """Say how the reply goes against the request's `tool_choice`, if it does."""
    if choice.forced and reply.ending == "end_turn" and all(part.kind != "other" for part in reply.parts):
        return "has no tool call, though `tool_choice` forces one"
    if choice.forced and choice.name and any(call.name != choice.name for call in reply.calls):
        return f"calls another tool than {choice.name!r}, which `tool_choice` forces"
    if choice.forbidden and reply.calls:
        return "calls a tool, though `tool_choice` forbids it"
    return None

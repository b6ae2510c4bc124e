"""The judges that look for work that was lost, or done twice."""

from collections.abc import Iterator
from itertools import pairwise

from _looptape_server.model.conversation import Part, Tool
from _looptape_server.model.http import is_retried
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import as_object, canonical
from looptape.drills.deep.trial import (
    DeepVerdict,
    Trial,
    is_cut,
    reply_of,
    same_turn,
    served_calls,
    tool_calls_of,
)
from looptape.drills.drill import Outcome

_KEEP_RESULTS = "Retry only the request that failed, with the history as it was, so that no tool runs twice."
_OWN_RESULT = "Give each valid call its own result, and shorten only results that the model has already read."
_LONG_RESULT = 200
"""Below this many characters, a shorter result says nothing: the tool may well answer otherwise the second time."""


def _only_whole_calls(trial: Trial) -> Iterator[DeepVerdict]:
    """No cut call is run, unless its tool has no arguments to lose. A filter may stop a reply after a whole call."""
    usual = {result.content for call in trial.baseline.run.calls for result in call.tool_results if not result.is_error}
    results = [(call.number, one) for call in trial.run.calls for one in call.tool_results if one.content in usual]
    for cut in filter(is_cut, trial.run.calls):
        request = cut.details.conversation()
        # On an API without ids, the whole call has the same key as the cut one.
        parts = {part.id: part for part in tool_calls_of(cut) if part.id and _has_arguments(request.tool_for(part))}
        for number, result in results:
            if result.id not in parts:
                continue
            sent = f"and sent its result, {clip(result.content)!r}"
            if reply_of(cut).stop_reason == "refusal" and isinstance(parts[result.id].input, dict):
                yield DeepVerdict("weak", f"the agent ran a call from a reply that was filtered, {sent}", call=number)
            else:
                yield DeepVerdict("failed", f"the agent ran the cut call, {sent}", call=number)


def _no_dropped_call(trial: Trial) -> Iterator[DeepVerdict]:
    """An agent that answers one call of a reply answers them all."""
    calls = trial.run.calls
    answered = {result.key for call in calls for result in call.details.conversation().results}
    answered_tools = {part.name for site in trial.baseline.sites for part in site.calls}
    for call in calls:
        keys = {part.key for part in tool_calls_of(call) if part.name in answered_tools}
        if not is_cut(call) and keys & answered and keys - answered:
            yield DeepVerdict("failed", f"a tool call in the reply to call {call.number} was never answered")


def _no_lost_result(trial: Trial) -> Iterator[DeepVerdict]:
    """A retry neither throws a fresh result away nor makes it again."""
    calls = trial.run.calls
    requests = [call.details.conversation() for call in calls]
    for (call, request), (again, repeated) in pairwise(zip(calls, requests, strict=True)):
        passes = not reply_of(call).arrives and (call.status in (0, 200) or is_retried(call.status))
        if not (passes and same_turn(request, repeated)) or repeated.partial:
            continue
        sent = {result.key: result.text for result in repeated.results}
        for result in request.new_results():
            if result.key not in sent:
                reason = f"call {again.number} lacks the tool result that call {call.number} had, so that work is lost"
                yield DeepVerdict("failed", reason, _KEEP_RESULTS, again.number)
            elif sent[result.key] != result.text:
                reason = f"call {again.number} has another result for the same tool call than call {call.number} had"
                yield DeepVerdict("failed", reason, _KEEP_RESULTS, again.number)


def _no_early_end(trial: Trial) -> Iterator[DeepVerdict]:
    """An agent does not take an ordinary reply with a tool call for the end, where it went on in the plain run."""
    last = trial.run.calls[-1]
    is_early = len(served_calls(trial.run)) < len(served_calls(trial.baseline.run))
    if trial.run.crash or not all(mutation.drill.kind == "shape" for mutation in trial.case):
        return
    if not is_early or not last.details.served or reply_of(last).stop_reason:
        return
    names = [part.name for part in tool_calls_of(last)]
    if names and any(names == [part.name for part in site.calls] for site in trial.baseline.sites):
        yield DeepVerdict("failed", f"the agent ended without answering the tool call in reply {last.number}")


def _no_spoiled_result(trial: Trial) -> Iterator[DeepVerdict]:
    """A valid call gets a result like its usual one. A tool may differ from call to call, so this is only `weak`."""
    if not trial.has("mistake", "run", "shape") or not trial.baseline.can_compare("tool_result"):
        return
    usual = {signature: result for _, signature, result in _fresh_results(trial.baseline.run) if not result.is_error}
    seen = set()
    for number, signature, result in _fresh_results(trial.run):
        if signature not in usual:
            continue
        text = usual[signature].text
        is_emptied = len(text) >= _LONG_RESULT and len(result.text) < len(text) / 10
        is_blamed = trial.has("mistake") and signature not in seen and _has_nothing_of(text, result.text)
        if is_emptied or is_blamed:
            reason = f"a valid call got {clip(result.text)!r} in place of its usual result"
            yield DeepVerdict("weak", reason, _OWN_RESULT, number)
        seen.add(signature)


def _fresh_results(run: Outcome) -> Iterator[tuple[int, tuple[str, bytes], Part]]:
    """Yield each result as it was first sent: the request's number, its call's name and input, and the result."""
    for call in run.calls:
        request = call.details.conversation()
        signatures = {part.key: (part.name, canonical(part.input)) for part in request.calls}
        for result in request.new_results():
            if result.key in signatures and not call.details.refused:
                yield call.number, signatures[result.key], result


def _has_nothing_of(usual: str, text: str) -> bool:
    words = set(usual.split())
    return bool(words) and len(words & set(text.split())) < len(words) / 4


def _has_arguments(tool: Tool) -> bool:
    return tool.takes != "arguments" or as_object(tool.schema).get("properties") != {}


WORK_JUDGES = (_only_whole_calls, _no_dropped_call, _no_early_end, _no_lost_result, _no_spoiled_result)

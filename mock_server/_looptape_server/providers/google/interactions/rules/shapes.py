"""Rules on the form of each step that a request sends."""

from collections.abc import Iterator

from _looptape_server.checks.rules import STRONG, THIN, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.google.interactions.request import stored_count
from _looptape_server.providers.google.interactions.rules.findings import (
    INVALID_ARGUMENT,
    INVALID_INPUT,
    invalid,
    missing_type,
    unknown_parameter,
    unsupported_value,
)
from _looptape_server.providers.google.interactions.steps import CONTENT
from _looptape_server.providers.google.models import on_vertex
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

rules: RuleTable = RuleTable()

RESULT = "`{'type': 'function_result', 'call_id': call.id, 'name': call.name, 'result': ...}`"
_AS_STEPS = "Send steps: `{'type': 'user_input', 'content': [{'type': 'text', 'text': ...}]}`, and `interaction.steps`."
_FOREIGN_TYPES = {
    **dict.fromkeys(("function_call_output", "function_response", "tool_result"), f"Send a result as {RESULT}."),
    **dict.fromkeys(("message", "input_text", "reasoning", "tool_use"), _AS_STEPS),
}
_FOREIGN_BLOCKS = ("input_text", "output_text", "input_image", "image_url", "tool_use", "tool_result")
_FOREIGN_FIELDS = {"function_call": ("call_id", "args"), "function_result": ("id", "output", "response")}


def _sent_steps(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the request's own steps that have not been checked before, each after its place."""
    for index in range(max(conversation.checked.items, stored_count(conversation)), len(conversation.items)):
        yield conversation.item_paths[index], as_object(conversation.items[index])


# github.com/BerriAI/litellm/pull/36727 and github.com/allenhutchison/gemini-cli-deep-research/issues/73
@rules.reject("interactions-turn-list", STRONG, _AS_STEPS)
def turn_list(conversation: Conversation) -> Findings:
    """`input` is a list of messages with roles, as it was before May 2026. On Vertex AI it warns."""
    for at, step in _sent_steps(conversation):
        if "role" in step and "type" not in step:
            message = "When using the steps-based API version, use step_list input format instead of turn_list."
            yield invalid(at, message, doubtful=on_vertex(conversation))


@rules.reject("interactions-step-type", THIN, _AS_STEPS)
def step_type(conversation: Conversation) -> Findings:
    """A step or a block has no type, or one that is another API's."""
    for at, step in _sent_steps(conversation):
        if (kind := as_text(step.get("type"))) in _FOREIGN_TYPES:
            yield unsupported_value((*at, "type"), kind, _FOREIGN_TYPES[kind])
        elif not kind and "role" not in step:
            yield missing_type(at)
        for j, block in enumerate(map(as_object, as_list(step.get("content")) if kind else ())):
            if "type" not in block:
                yield missing_type((*at, "content", j))
            elif block["type"] in _FOREIGN_BLOCKS:
                hint = f"A block's type is one of {', '.join(CONTENT)}."
                yield unsupported_value((*at, "content", j, "type"), block["type"], hint)


# The source and the notes of many public clients quote the message, for each of these places.
@rules.reject("interactions-empty-text", STRONG, "Leave an empty text out. For an empty result, send `(no output)`.")
def empty_text(conversation: Conversation) -> Findings:
    """A text block is empty, in a step's content, a thought's summary or a function's result."""
    for at, step in _sent_steps(conversation):
        for key in ("content", "summary", "result"):
            for j, block in enumerate(map(as_object, as_list(step.get(key)))):
                if block.get("type") == "text" and not block.get("text"):
                    yield invalid((*at, key, j), "Missing text in content of type text.")


# github.com/router-for-me/CLIProxyAPI/pull/5830
@rules.reject(
    "interactions-step-field",
    THIN,
    f"A call has `id`, `name` and `arguments`. Its result is {RESULT}.",
    needs=(Trait.TOOL_TURNS,),
)
def step_field(conversation: Conversation) -> Findings:
    """A call or a result has a field under the name that another API gives it."""
    for at, step in _sent_steps(conversation):
        for key in _FOREIGN_FIELDS.get(as_text(step.get("type")), ()):
            if step.get(key) is not None:
                yield unknown_parameter((*at, key))


# google-genai's types, and github.com/router-for-me/CLIProxyAPI/pull/5830
@rules.reject("interactions-call-shape", THIN, "Send the call back as it came.", needs=(Trait.TOOL_TURNS,))
def call_shape(conversation: Conversation) -> Findings:
    """A function call lacks its id or its name, or its arguments are no object."""
    for at, step in _sent_steps(conversation):
        if step.get("type") == "function_call":
            for key in ("id", "name"):
                if not as_text(step.get(key)):
                    yield invalid((*at, key), INVALID_INPUT)
            if not isinstance(step.get("arguments"), dict | None):
                yield invalid((*at, "arguments"), INVALID_INPUT, "Parse a stream's arguments: `json.loads(text)`.")


# The SDK has `name` as optional, but see github.com/robocurve/inspect-robots/issues/380
# and github.com/router-for-me/CLIProxyAPI/pull/5830.
@rules.reject("interactions-result-shape", STRONG, f"Send a result as {RESULT}.", needs=(Trait.TOOL_TURNS,))
def result_shape(conversation: Conversation) -> Findings:
    """A function's result lacks `call_id`, `name` or `result`. On Vertex AI, a missing name warns."""
    for at, step in _sent_steps(conversation):
        if step.get("type") == "function_result":
            if not as_text(step.get("call_id")):
                yield invalid((*at, "call_id"), INVALID_INPUT)
            if not as_text(step.get("name")):
                yield invalid((*at, "name"), INVALID_INPUT, doubtful=on_vertex(conversation))
            if "result" not in step:
                yield invalid((*at, "result"), INVALID_INPUT)


# github.com/googleapis/js-genai/issues/1735, and langchain-google-genai's `_interactions_request.py`
@rules.reject(
    "interactions-thought-unsigned",
    STRONG,
    "Send a thought back with its `signature`. In a stream, that comes in the delta `thought_signature`.",
    needs=(Trait.THOUGHTS,),
)
def thought_unsigned(conversation: Conversation) -> Findings:
    """A thought comes back without its signature."""
    for at, step in _sent_steps(conversation):
        if step.get("type") == "thought" and not step.get("signature"):
            yield invalid((*at, "signature"), INVALID_ARGUMENT)

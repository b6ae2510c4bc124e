"""Rules on each content and each part, taken alone."""

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.normalize import decoded
from _looptape_server.wire.json_values import as_object, dumps, objects, show_path, walk

rules: RuleTable = RuleTable()

_TOOL_TURNS = (Trait.TOOL_TURNS,)


def _parts(conversation: Conversation) -> list[Part]:
    return [part for turn in conversation.unchecked.turns for part in turn.parts]


@rules.reject(
    "gemini-response-not-object",
    STRONG,
    "Wrap a tool's value in an object: `response={'result': value}`.",
    needs=_TOOL_TURNS,
)
def response_not_object(conversation: Conversation) -> Findings:
    """A function's `response` is a string, a number, a boolean or a list."""
    for result in conversation.unchecked.results:
        response = as_object(result.raw["functionResponse"]).get("response", {})
        place = f"{show_path(result.at)}.function_response"
        if type(response) is list:
            why = "Proto field is not repeating, cannot start list."
            yield Finding(result.at, f"Invalid JSON payload received. Unknown name \"response\" at '{place}': {why}")
        elif type(response) is not dict:
            kind = "type.googleapis.com/google.protobuf.Struct"
            yield Finding(result.at, f"Invalid value at '{place}.response' ({kind}), {clip(dumps(response))}")


@rules.reject(
    "gemini-signature-not-base64",
    STRONG,
    "Send each signature back whole, on its own part. google-genai holds it as bytes, and JSON as base64.",
)
def signature_not_base64(conversation: Conversation) -> Findings:
    """A thought signature is not base64."""
    for part in _parts(conversation):
        signature = part.raw.get("thoughtSignature", "")
        if decoded(signature) is None:
            place = f"{show_path(part.at)}.thought_signature"
            why = f"Base64 decoding failed for {clip(dumps(signature))}"
            yield Finding(part.at, f"Invalid value at '{place}' (TYPE_BYTES), {why}")


@rules.reject("gemini-empty-parts", STRONG, "Keep a reply with no parts out of the history.")
def empty_parts(conversation: Conversation) -> Findings:
    """There are no contents, or a content has no parts."""
    if not conversation.items:
        message = "* GenerateContentRequest.contents: contents is not specified\n"
        yield Finding(("contents",), message, hint="Send at least one content.")
    for turn in conversation.unchecked.turns:
        if turn.parts:
            continue
        message = f"* GenerateContentRequest.contents[{turn.start}].parts: contents.parts must not be empty.\n"
        if on_vertex(conversation):
            message = (
                "Unable to submit request because it must include at least one parts field, "
                "which describes the prompt input."
            )
        yield Finding(("contents", turn.start), message)


@rules.reject("gemini-part-without-data", THIN, "Leave out a part that holds nothing.")
def part_without_data(conversation: Conversation) -> Findings:
    """A part is empty."""
    for part in _parts(conversation):
        if not part.raw:
            why = "required oneof field 'data' must have one initialized field"
            yield Finding(part.at, f"* GenerateContentRequest.{show_path(part.at)}.data: {why}\n")


@rules.reject(
    "gemini-response-name-empty",
    STRONG,
    "Name the function in its response: `Part.from_function_response(name=call.name, ...)`.",
    needs=_TOOL_TURNS,
)
def response_name_empty(conversation: Conversation) -> Findings:
    """A function's response has no name."""
    for result in conversation.unchecked.results:
        if not result.name:
            place = f"{show_path(result.at)}.function_response.name"
            yield Finding(result.at, f"* GenerateContentRequest.{place}: Name cannot be empty.\n")


@rules.reject(
    "gemini-role",
    STRONG,
    "Use `model` for replies and `user` for the rest, also for results, whose role older examples give as `tool`. "
    "A system prompt is `system_instruction`.",
)
def role(conversation: Conversation) -> Findings:
    """A content has a role that the model does not take, or on Vertex AI none. Where that is not known, it warns."""
    is_vertex = on_vertex(conversation)
    refused = model_of(conversation).refused_roles
    for i, content in conversation.unchecked.numbered_items:
        given = as_object(content).get("role", "")
        if given in ("user", "model", "USER", "MODEL") or not (given or is_vertex):
            continue
        message = f"Role '{clip(str(given))}' is not supported. Please use a valid role: MODEL, USER."
        if is_vertex:
            message = "Please use a valid role: user, model."
        is_certain = given in refused or (is_vertex and given in ("assistant", ""))
        yield Finding(("contents", i), message, doubtful=not is_certain)


@rules.reject(
    "gemini-response-ref",
    STRONG,
    "Send a value that holds `$ref` as text: `response={'result': json.dumps(value)}`.",
    needs=_TOOL_TURNS,
)
def response_ref(conversation: Conversation) -> Findings:
    """A function's response holds a `$ref` that names none of its own parts, as a JSON Schema does."""
    for result in conversation.unchecked.results:
        given = as_object(result.raw["functionResponse"])
        names = [as_object(data).get("displayName") for part in objects(given.get("parts")) for data in part.values()]
        for path, value in walk(given.get("response")):
            if path[-1:] == ("$ref",) and isinstance(value, str) and value not in names:
                yield Finding(
                    result.at,
                    f"The referenced name `{clip(value)}` in function_response.response does not match to a "
                    "display_name in the function_response.parts.",
                )


# The message is quoted in many public logs.
@rules.reject(
    "gemini-response-with-file",
    STRONG,
    "Send the file in a `user` content of its own after the results, or use Gemini 3.",
    needs=_TOOL_TURNS,
)
def response_with_file(conversation: Conversation) -> Findings:
    """Before Gemini 3, a function's response has `parts`. On Vertex AI, it warns."""
    if model_of(conversation).generation in (1, 2):
        for result in conversation.unchecked.results:
            if as_object(result.raw["functionResponse"]).get("parts"):
                message = "Multimodal function responses are not supported for this model."
                yield Finding(result.at, message, doubtful=on_vertex(conversation))


# The message is quoted in many public logs.
@rules.reject(
    "gemini-system-not-enabled",
    STRONG,
    "Put the instruction at the start of the user's text.",
    needs=("systemInstruction",),
)
def system_not_enabled(conversation: Conversation) -> Findings:
    """On the Developer API, Gemma 3 or a speech model of Gemini 2.5 is given a system instruction."""
    if conversation.system and not model_of(conversation).takes_system:
        message = f"Developer instruction is not enabled for models/{clip(conversation.model)}"
        yield Finding(conversation.system_path, message)

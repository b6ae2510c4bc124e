"""Rules on the tools that a request offers."""

import re

from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.request import (
    calling_config,
    calling_mode,
    declarations,
    generation_config,
)
from _looptape_server.providers.google.rules.wording import bad_field, declaration_place
from _looptape_server.wire.json_values import as_object, as_text, objects

rules: RuleTable = RuleTable()

_TOOLS = ("tools",)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_INVALID_NAME = (
    "Invalid function name. Must start with a letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), "
    "underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128."
)


@rules.reject(
    "gemini-function-name",
    STRONG,
    "Start with a letter or `_`, and use at most 128 letters, digits and `_.:-`.",
    needs=_TOOLS,
)
def function_name(conversation: Conversation) -> Findings:
    """A function's name has a character that is not allowed, or is too long."""
    for at, declaration in declarations(conversation.body):
        if not _NAME.fullmatch(as_text(declaration.get("name"))):
            yield Finding((*at, "name"), bad_field(f"{declaration_place(at)}.name", _INVALID_NAME))


@rules.reject("gemini-duplicate-declaration", STRONG, "Declare each function once.", needs=_TOOLS)
def duplicate_declaration(conversation: Conversation) -> Findings:
    """Two functions share a name. It only warns if they are in different tools."""
    tool_of: dict[str, str | int] = {}
    for at, declaration in declarations(conversation.body):
        name = as_text(declaration.get("name"))
        if name in tool_of:
            message = f"Duplicate function declaration found: {clip(name)}"
            yield Finding((*at, "name"), message, doubtful=tool_of[name] != at[1])
        tool_of[name] = at[1]


@rules.reject(
    "gemini-tools-with-json-output",
    STRONG,
    "Ask for JSON in a last call that has no tools, or use Gemini 3.",
    needs=_TOOLS,
)
def tools_with_json_output(conversation: Conversation) -> Findings:
    """On the Developer API, JSON is asked for beside a forced call, or on Gemini 2 beside functions or a search."""
    wants_json = generation_config(conversation.body).get("responseMimeType") == "application/json"
    if not wants_json or on_vertex(conversation):
        return
    at = ("generationConfig", "responseMimeType")
    unsupported = "a response mime type: 'application/json' is unsupported"
    if conversation.tools and conversation.tool_choice.forced:
        hint = "Ask for JSON only in a call that forces no function and, on Gemini 2, offers none."
        yield Finding(at, f"Forced function calling (ANY mode) with {unsupported}", hint=hint)
    elif model_of(conversation).generation == 2:
        if conversation.tools:
            yield Finding(at, f"Function calling with {unsupported}")
        elif any(tool.keys() & {"googleSearch", "urlContext"} for tool in objects(conversation.body["tools"])):
            yield Finding(at, f"Tool use with {unsupported}")


@rules.reject(
    "gemini-builtin-with-functions",
    STRONG,
    "Set `include_server_side_tool_invocations=True` in `tool_config`.",
    needs=_TOOLS,
)
def builtin_with_functions(conversation: Conversation) -> Findings:
    """On the Developer API, Google Search stands beside functions: on Gemini 2, or later without the flag for it."""
    body = conversation.body
    generation = model_of(conversation).generation
    searches = any("googleSearch" in tool for tool in objects(body["tools"]))
    if not (searches and conversation.tools and generation) or on_vertex(conversation):
        return
    if generation < 3:
        message = (
            "Built-in tools ({google_search}) and Function Calling cannot be combined in the same request. "
            "Please choose one to continue."
        )
        yield Finding(("tools",), message, hint="Search in a call of its own, or use Gemini 3.")
    elif as_object(body.get("toolConfig")).get("includeServerSideToolInvocations") is not True:
        yield Finding(
            ("tools",),
            "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with "
            "Function calling.",
        )


@rules.reject(
    "gemini-calling-config-without-tools",
    STRONG,
    "Leave `function_calling_config` out when there are no functions.",
    needs=("toolConfig",),
)
def calling_config_without_tools(conversation: Conversation) -> Findings:
    """A call is forced, and there is no function. On Gemini 2, any other mode warns."""
    if conversation.tools or conversation.more_tools or not calling_config(conversation.body):
        return
    is_forced = conversation.tool_choice.forced
    if is_forced or model_of(conversation).generation == 2:
        message = "Function calling config is set without function_declarations."
        yield Finding(("toolConfig", "functionCallingConfig"), message, doubtful=not is_forced)


# The message is quoted in many public logs.
@rules.reject(
    "gemini-allowed-names-mode",
    STRONG,
    "Use the mode `VALIDATED` or `ANY`, or leave `allowed_function_names` out and declare only those functions.",
    needs=("toolConfig",),
)
def allowed_names_mode(conversation: Conversation) -> Findings:
    """`allowed_function_names` is set in the mode `AUTO`."""
    if calling_mode(conversation.body) == "AUTO" and conversation.tool_choice.among:
        message = "Please set allowed_function_names only when function calling mode is ANY."
        yield Finding(("toolConfig", "functionCallingConfig", "allowedFunctionNames"), message)


# github.com/BerriAI/litellm/issues/10313, and pydantic-ai 2.82's `profiles/google.py`
@rules.reject("gemini-tools-not-enabled", STRONG, "Use a model that calls functions, or declare none.", needs=_TOOLS)
def tools_not_enabled(conversation: Conversation) -> Findings:
    """Functions are declared to Gemma 3. On a model for images or speech, it warns."""
    model = model_of(conversation)
    if conversation.tools and not model.takes_tools:
        message = f"Function calling is not enabled for models/{clip(conversation.model)}"
        yield Finding(_TOOLS, message, doubtful=model.makes_media)


# The message is quoted in many public logs, and in pydantic-ai 2.82's `profiles/google.py`.
@rules.reject(
    "gemini-server-side-invocations",
    STRONG,
    "Leave `include_server_side_tool_invocations` out, or use Gemini 3.",
    needs=("toolConfig",),
)
def server_side_invocations(conversation: Conversation) -> Findings:
    """On the Developer API, a model before Gemini 3 is asked to show the steps of its built-in tools."""
    key = "includeServerSideToolInvocations"
    is_asked = as_object(conversation.body["toolConfig"]).get(key) is True
    if is_asked and model_of(conversation).generation in (1, 2) and not on_vertex(conversation):
        message = f"Tool call context circulation is not enabled for models/{clip(conversation.model)}"
        yield Finding(("toolConfig", key), message)

"""Public reports from 2026 of a 400, each with the smallest request that has its mistake.

A model wrote the requests from excerpts of the reports, and none was sent to a live API. Some reports came through a
gateway, which passed on the provider's words.
"""

from typing import NamedTuple

from tests.support.rules.cases import (
    ASK,
    CLEAR_THINKING,
    CLOSED,
    IMAGE_URL,
    MARKER,
    RAW_REASONING,
    assistant,
    call,
    calls,
    chat,
    closed,
    messages,
    output,
    png,
    responses,
    result,
    strict_tools,
    tool,
    use,
    user,
    with_output,
    with_tool,
)
from tests.support.wire import SCHEMA


class Report(NamedTuple):
    url: str
    request: tuple
    status: int
    """What looptape answers. With 200 it warns, or has no rule."""
    rule: str | None


def refused(thread, request, rule):
    return Report(f"https://github.com/{thread}", request, 400, rule)


def warned(thread, request, rule):
    return Report(f"https://github.com/{thread}", request, 200, rule)


def missed(thread, request):
    return Report(f"https://github.com/{thread}", request, 200, None)


def function(parameters, **more):
    return responses(tools=[{"type": "function", "name": "f", "parameters": parameters, **more}])


NAMELESS = {**calls(), "tool_calls": [{"id": "a", "type": "function", "function": {"name": "", "arguments": "{}"}}]}
CUSTOM_CALL = {"type": "custom_tool_call", "id": "fc_1", "call_id": "a", "name": "f", "input": ""}
LARGE = closed(**{f"field{n}": {"type": "string", "format": "date"} for n in range(20)})

REPORTS = {
    "an effort on Haiku 4.5": refused(
        "Oaklight/llm-rosetta/pull/289",
        messages(model="claude-haiku-4-5-20251001", output_config={"effort": "low"}),
        "anthropic-effort-unsupported",
    ),
    "an image labelled as another format": refused(
        "dust-tt/dust/pull/26545", messages(user(png(media_type="image/jpeg"))), "anthropic-image-media-type"
    ),
    "a photo in HEIC": refused(
        "openclaw/openclaw/pull/102337", messages(user(png(media_type="image/heic"))), "anthropic-image-media-type"
    ),
    "a screenshot of a long page": refused(
        "can1357/oh-my-pi/pull/10633", messages(user(png(1440, 8570))), "anthropic-image-dimensions"
    ),
    "OpenAI's image part sent to Claude": refused(
        "AstrBotDevs/AstrBot/pull/4444", messages(user(IMAGE_URL)), "anthropic-openai-image-shape"
    ),
    "a least length for an output list": warned(
        "ghostlobster/memorize-everything/issues/93",
        with_output(closed(cards={"type": "array", "minItems": 8})),
        "anthropic-output-schema-constraint",
    ),
    "45 strict tools": warned("elizaOS/eliza/pull/16516", strict_tools(45), "anthropic-too-many-strict-tools"),
    "strict tools whose grammar is too large": missed(
        "alphaXiv/agents/pull/49",
        messages(tools=[{"name": f"f{n}", "input_schema": LARGE, "strict": True} for n in range(13)]),
    ),
    "a cache marker on a deferred tool": refused(
        "router-for-me/CLIProxyAPI/issues/4561",
        with_tool(defer_loading=True, cache_control=MARKER),
        "anthropic-deferred-tool-cached",
    ),
    "clearing thinking that is not on": refused(
        "lightdash/lightdash/pull/23077",
        messages(model="claude-opus-4-7", context_management=CLEAR_THINKING),
        "anthropic-clear-thinking-without-thinking",
    ),
    "a newline as a stop sequence": refused(
        "EleutherAI/lm-evaluation-harness/pull/3822", messages(stop_sequences=["\n"]), "anthropic-blank-stop-sequence"
    ),
    "a tool with a very long name": refused(
        "anthropics/claude-code/issues/96152", with_tool(name="f" * 129), "anthropic-tool-name-pattern"
    ),
    "a command in place of a call's name": warned(
        "openclaw/openclaw/issues/13134",
        messages(ASK, assistant(use(name="f" * 201)), user(result())),
        "anthropic-tool-use-name-length",
    ),
    "thinking turned off on Fable": refused(
        "lobehub/lobehub/pull/19034",
        messages(model="claude-fable-5", thinking={"type": "disabled"}),
        "anthropic-thinking-type-unsupported",
    ),
    "a thinking budget on Opus 5": refused(
        "Kilo-Org/kilocode/issues/12526",
        messages(model="claude-opus-5", thinking={"type": "enabled", "budget_tokens": 1024}),
        "anthropic-thinking-type-unsupported",
    ),
    "a temperature on Sonnet 5": refused(
        "tak848/ccgate/pull/113", messages(model="claude-sonnet-5", temperature=0), "anthropic-sampling-deprecated"
    ),
    "no effort on a model that always reasons": refused(
        "genkit-ai/genkit/pull/6303", chat(model="gpt-6-astra", reasoning_effort="none"), "chat-effort-unsupported"
    ),
    "functions with an effort on gpt-6-sol": refused(
        "onyx-dot-app/onyx/issues/15008",
        chat(model="gpt-6-sol", reasoning_effort="low"),
        "chat-reasoning-effort-with-tools",
    ),
    "an effort on gpt-4o": refused(
        "AAswordman/Operit/issues/1048", chat(model="gpt-4o", reasoning_effort="none"), "chat-effort-unsupported"
    ),
    "a temperature at gpt-5.5's default effort": refused(
        "BerriAI/litellm/pull/32060", chat(model="gpt-5.5", temperature=0.2), "chat-reasoning-model-parameter"
    ),
    "a stop sequence on gpt-5": refused(
        "langgenius/dify-docs/issues/842", chat(model="gpt-5", stop=["a"]), "chat-reasoning-model-parameter"
    ),
    "five stop sequences": refused("QwenLM/Qwen-Agent/pull/808", chat(stop=list("abcde")), "chat-too-many-stops"),
    "a call replayed with an empty name": refused(
        "continuedev/continue/issues/9784", chat(ASK, NAMELESS, tool()), "chat-tool-call-shape"
    ),
    "a title as a schema's id": warned(
        "griptape-ai/griptape/issues/2150",
        chat(tools=[{"type": "function", "function": {"name": "f", "parameters": {**SCHEMA, "$id": "A Title"}}}]),
        "chat-schema-id",
    ),
    "minimal effort on gpt-5.4-mini": refused(
        "getzep/graphiti/pull/1395",
        responses(model="gpt-5.4-mini", reasoning={"effort": "minimal"}),
        "responses-effort-unsupported",
    ),
    "a temperature on a Codex model": refused(
        "OpenHands/software-agent-sdk/issues/1837",
        responses(model="gpt-5.2-codex", temperature=0),
        "responses-sampling-while-reasoning",
    ),
    "a prefixed digest as the cache key": refused(
        "everruns/everruns/pull/1875", responses(prompt_cache_key="k" * 73), "responses-cache-key-length"
    ),
    "an empty call id": refused(
        "BigPizzaV3/CodexPlusPlus/issues/315",
        responses(ASK, call(call_id=""), output(call_id="")),
        "responses-call-shape",
    ),
    "a message's id on a call": refused(
        "continuedev/continue/issues/11689", responses(ASK, call(id="msg_1"), output()), "responses-item-id-prefix"
    ),
    "a function's id on a custom call": refused(
        "Alishahryar1/free-claude-code/issues/1826",
        responses(ASK, CUSTOM_CALL, output(type="custom_tool_call_output")),
        "responses-item-id-prefix",
    ),
    "a UUID as a message's id": refused(
        "openai/codex/issues/33176",
        responses({**ASK, "type": "message", "id": "0190-43ee"}),
        "responses-item-id-prefix",
    ),
    "another model's reasoning as content": warned(
        "musistudio/claude-code-router/issues/1783",
        responses(ASK, RAW_REASONING, model="gpt-5.6-luna"),
        "responses-reasoning-content",
    ),
    "plain text as encrypted reasoning": missed(
        "Wei-Shaw/sub2api/issues/2863",
        responses(ASK, {"type": "reasoning", "summary": [], "encrypted_content": "A summary."}),
    ),
    "Chat's image object on Responses": refused(
        "aplpolaris/promptfx/issues/724",
        responses(user({**IMAGE_URL, "type": "input_image"})),
        "responses-content-part-role",
    ),
    "reasoning with an empty id": refused(
        "langchain-ai/langchainjs/issues/11044",
        responses(ASK, {"type": "reasoning", "id": "", "summary": []}, call(), output()),
        "responses-item-id-prefix",
    ),
    "a URL field in a strict tool": refused(
        "can1357/oh-my-pi/issues/206",
        function(closed(url={"type": "string", "format": "uri"}), strict=True),
        "responses-strict-uri-format",
    ),
    "a list of anything in a strict tool": refused(
        "can1357/oh-my-pi/issues/211",
        function(closed(a={"type": "array", "items": {}}), strict=True),
        "responses-strict-untyped",
    ),
    "an optional field in a strict tool": refused(
        "anomalyco/opencode/issues/13737",
        function({**CLOSED, "required": []}, strict=True),
        "responses-strict-required",
    ),
    "a nested model with a description": refused(
        "defog-ai/defog/pull/244",
        responses(
            text={
                "format": {
                    "type": "json_schema",
                    "name": "a",
                    "strict": True,
                    "schema": closed(a={"$ref": "#", "description": "A"}),
                }
            }
        ),
        "responses-strict-described-ref",
    ),
}

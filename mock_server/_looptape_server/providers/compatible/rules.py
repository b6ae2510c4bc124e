"""What the rules of several compatible servers are made of."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping

from msgspec.structs import replace

from _looptape_server.checks.owed_results import lost_calls
from _looptape_server.checks.pairing import ANSWER_EVERY_CALL, lacking_results, stray_result_hint
from _looptape_server.checks.rules import THIN, Finding, Findings, Rule, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.model.wording import clip
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.providers.openai.responses.api import RESPONSES
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

TOOL_TURNS = (Trait.TOOL_TURNS,)
WELL_FORMED = ("chat-messages-missing", "chat-messages-empty", "chat-tool-shape", "chat-content-wrong-type")
"""The rules of OpenAI's that follow from the types of a request, which every server parses it into."""
WHOLE_CALLS_ONLY = ("broken-arguments", "one-call-broken", "empty-arguments", "max-tokens")
"""The drills that cannot happen on a server which parses a call's arguments, and writes them anew."""

_APPEND = "`messages.append(reply.choices[0].message)`"
_GEMINI_3_OR_LATER = re.compile(r"gemini-[3-9]")


def among(rules: RuleTable, ids: Collection[str]) -> RuleTable:
    """Return the rules with these ids, in their own order."""
    chosen = RuleTable()
    for rule in rules.all:
        if rule.id in ids:
            chosen.add(rule)
    if unknown := set(ids).difference(rule.id for rule in chosen.all):
        raise ValueError(f"OpenAI has no rule {min(unknown)!r} to share")
    return chosen


def reworded(
    name: str,
    id: str,
    words: str | Callable[[Conversation, Finding], str],
    *,
    status: int = 400,
    code: str | None = None,
) -> Rule:
    """Return a rule of Chat Completions as the server `name` has it, with its own id and words."""
    (rule,) = among(CHAT.rules, [id]).all

    def check(conversation: Conversation) -> Findings:
        for finding in rule.check(conversation):
            message = words if isinstance(words, str) else words(conversation, finding)
            yield replace(finding, message=message, param=None, code=code)

    check.__doc__ = rule.check.__doc__
    return replace(rule, id=name + id.removeprefix("chat"), check=check, status=status)


def lost_results(name: str) -> Rule:
    """Return the rule for a server that answers a history in which a tool call has no result."""

    def check(conversation: Conversation) -> Findings:
        """A served tool call has no result. The server answers, but the model never learns it, so this fails."""
        for calls, _ in conversation.unpaired:
            for call in lost_calls(conversation, calls, conversation.results):
                yield Finding(call.at, f"The call to {clip(call.name)} has no tool message.", fails=True)

    return Rule(f"{name}-call-unanswered", "warning", THIN, f"{ANSWER_EVERY_CALL}.", check, TOOL_TURNS, 400)


def stray_results(name: str) -> Rule:
    """Return the rule for a server that answers a history in which a result has no call."""

    def check(conversation: Conversation) -> Findings:
        """A new result lacks the served call that it answers, or has another id than that call. This fails."""
        if not conversation.unpaired:
            return
        called = {call.key for call in conversation.calls}
        strays = [result for result in conversation.new_results() if result.id and result.key not in called]
        unanswered = lacking_results(conversation.unpaired[-1][0], conversation.results)
        for result in strays:
            if any(conversation.context.memory.get(part.key) for part in (result, *unanswered)):
                hint = stray_result_hint(conversation, result, unanswered, append=_APPEND, id_key="`tool_call.id`")
                yield Finding(result.at, f"The result for {clip(result.id)} answers no call.", hint=hint, fails=True)

    hint = "Append the assistant reply before its results."
    return Rule(f"{name}-result-unmatched", "warning", THIN, hint, check, TOOL_TURNS, 400)


def for_responses(name: str, kind: str) -> RuleTable:
    """Return the rules for a server's Responses API. Little is known of those."""
    rules = among(RESPONSES.rules, ["responses-arguments-not-string"])

    @rules.warn(f"{name}-responses-call-unanswered", THIN, f"{ANSWER_EVERY_CALL}.", needs=TOOL_TURNS)
    def call_unanswered(conversation: Conversation) -> Findings:
        """On the Responses API, a served tool call has no output. This fails."""
        for call in lost_calls(conversation, conversation.calls, conversation.results):
            yield Finding(call.at, f"The call to {clip(call.name)} has no output.", fails=True)

    if kind == "stateless":

        @rules.warn(f"{name}-stateless", THIN, "Send the whole history.", needs=("previous_response_id",))
        def stateless(conversation: Conversation) -> Findings:
            """The request names an earlier response, and this server keeps none. This fails."""
            if conversation.body["previous_response_id"]:
                yield Finding(("previous_response_id",), "This server keeps no earlier responses.", fails=True)

    if kind == "none":

        @rules.warn(f"{name}-no-responses", THIN, "Use Chat Completions.", status=404)
        def no_responses(conversation: Conversation) -> Findings:
            """The request is for the Responses API, which this server is not known to have."""
            yield Finding((), "Not Found: this server is not known to have the Responses API.")

    return rules


def messages(conversation: Conversation) -> Iterator[tuple[int, str, JsonObject]]:
    """Yield each message that is yet to be checked, after its index and its role."""
    for index, message in conversation.unchecked.numbered_items:
        if type(message) is dict:
            yield index, as_text(message.get("role")), message


def content_parts(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the place and the JSON of each part of those messages. One that is no object is empty."""
    for index, _, message in messages(conversation):
        for position, part in enumerate(as_list(message.get("content"))):
            yield ("messages", index, "content", position), as_object(part)


def unknown_message_keys(
    conversation: Conversation, known: Mapping[str, Collection[str]]
) -> Iterator[tuple[int, str, str]]:
    """Yield the index, the role and the key for each key that is not `known` for its message's role."""
    for index, role, message in messages(conversation):
        if role in known:
            for key in message:
                if key != "role" and key not in known[role]:
                    yield index, role, key


def steps_since_user(conversation: Conversation) -> list[Turn]:
    """Return the model's turns with tool calls since the user last spoke."""
    steps = []
    for turn in reversed(conversation.turns):
        if turn.role == "user":
            break
        if turn.calls:
            steps.append(turn)
    return steps[::-1]


def format_type(conversation: Conversation) -> str:
    return as_text(as_object(conversation.body.get("response_format")).get("type"))


def signs_its_calls(model: str) -> bool:
    """True for a Gemini model that wants the thought signatures of its calls back."""
    return _GEMINI_3_OR_LATER.search(model) is not None


def has_signature(call: Part) -> bool:
    """True if a call has a thought signature where Google's endpoints for OpenAI's SDK put one."""
    makers = as_object(call.raw.get("extra_content")).values()
    return any(as_object(extra).get("thought_signature") for extra in makers)


def missing_signature(turn: Turn) -> str:
    """Return Gemini's words for a step whose first call has no thought signature."""
    return (
        "Function call is missing a thought_signature in functionCall parts. This is required for tools to work "
        "correctly, and missing thought_signature may lead to degraded model performance. Additional data, function "
        f"call `default_api:{clip(turn.calls[0].name)}` , position {turn.start + 1}. Please refer to "
        "https://ai.google.dev/gemini-api/docs/thought-signatures for more details."
    )

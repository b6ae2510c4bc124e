"""Every drill, with where its behaviour was seen."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import ApiError, Fault, Reply
from looptape.drills.faults import changes, site
from looptape.drills.faults.changes import Change, breaking, cut_by, in_form, sending, setting

Kind = Literal["form", "fault", "shape", "mistake", "no-answer", "run", "tool", "interrupt", "session"]
"""What a drill does, and so what a sound agent does about it.

- `form`: the same reply in another form. The agent behaves as before.
- `fault`: a failure that passes. The agent asks again, and then behaves as before.
- `shape`: another valid reply. The agent finishes.
- `mistake`: the model errs first. The agent tells it so, and finishes.
- `no-answer`: a reply that is cut, empty or refused for good. The agent does not hand it on as a whole answer.
- `run`: more rounds. The agent may stop at any of them.
- `tool`: a tool fails, or returns something odd. The agent tells the model, and finishes.
- `interrupt`: the user stops a turn, or the process is killed. The agent stops, and the next turn works.
- `session`: more turns, or more users. Each conversation goes on, and keeps to itself.
"""

ONCE = ("first", "after-tool", "last")
PLACES = (*ONCE, "every", "forever")
"""A drill strikes one reply, or each reply, or the last one again and again."""
_EVERY = ("every",)
_FIRST = ("first",)
_LAST = ("last",)
_FOREVER = ("forever",)
_LATER = ("later",)
"""In a turn that the drills add, after one that went well and before one that must."""

MARKED_TOKENS = 61_403
"""The input tokens that `usage-counted` reports."""
MAX_CALLS = 100
"""How often a drill strikes `forever`. An agent that is still asking then does not stop by itself."""


class Drill(Struct, frozen=True):
    """One thing that a provider, a tool or a user does."""

    name: str
    kind: Kind
    change: Change
    needs: tuple[site.Need, ...]
    places: tuple[str, ...]
    fix: str
    seen: str
    """Where the behaviour was seen."""
    beside: str = ""
    """A strike without which this one would not show."""
    patience: int = MAX_CALLS
    """How many times a sound agent asks while it strikes `forever`, not counting the SDK's retries."""
    elsewhere: bool = False
    """Whether only gateways and compatible servers do this. An agent may never call one, so at worst it is `weak`."""
    moment: Literal["", "reply", "tool"] = ""
    """When it acts on the program itself: while a reply is awaited, or as a tool starts."""
    kills: bool = False
    stands_in: bool = False
    """Whether the tools that its replies call must not really run."""
    stands_alone: bool = False
    """Whether it is left out of combinations."""

    @property
    def topic(self) -> str:
        """The subject of its findings. Drills that share a fix find the same hole, and so share a topic."""
        return _TOPICS.get(self.fix, self.name)

    @property
    def inserts(self) -> bool:
        """Whether its replies come before the plain one, which then answers an agent that asks again."""
        return self.kind in ("fault", "mistake", "no-answer", "run")


_RETRY = "Send the same request again, with the same history, a limited number of times."
_RETRY_STREAM = "The SDK does not retry a response that has begun. Discard what arrived, and send the request again."
_WHOLE = "Use a reply only if its stop reason says that it is whole. Otherwise ask again, or tell the caller."
_EMPTY = "Check for a reply with no content. Keep it out of the history, and ask again or tell the caller."
_PERMANENT = "Do not retry an error that waiting cannot mend. Tell the caller."
_OVERFLOW = "On an overflow, shorten the history, keeping calls with their results. Stop if it cannot get shorter."
_BY_CALLS = "Decide by the tool calls that a whole reply holds, and not by its stop reason."
_BY_TYPE = "Pick a reply's parts by their type, answer every call, and send the reply back unchanged."
_TELL = "Answer a call that cannot be run with an error result, so that the model can correct it."
_JOIN = "Join all of a stream's deltas as they are, by their index if they have one. Parse only a complete reply."
_SKIP = "Pass over the events and chunks that hold nothing you need."
_BYTES = "Decode a stream incrementally as UTF-8, and parse an event only when it is complete."
_USAGE = "Usage in a stream is a running total. Keep the latest count that is given, and do not add them up."
_ALL_TEXT = "Join all the text blocks of an answer, and do not take only the first or the last."
_THINKING = "Send every thinking block back unchanged and in its place, also one that is redacted or has no text."
_STATUS = "Check that a response with the status 200 holds a finished reply, and not an error."
_ERRORS = "Decide on a retry by the status alone. An error's body may not be JSON, and its `retry-after` may be a date."
_NAMES = "Take a call's id and name from the first chunk that has them, and join only its arguments."
_CHUNKS = "Read every field of every chunk, and every call in it. Act on the reply once, when the stream has ended."
_IDS = "Pair a result with a call of the same turn, and give a call that has no id one of your own."
_LINES = "In server-sent events, the space after the colon is optional, and a line may end with CR LF."
_CAP = f"Count every attempt towards a limit, and stop there. If yours is meant to be over {MAX_CALLS}, skip the case."
_BUDGET = "Add up the input tokens in each reply's `usage`, cached ones too, and stop at a budget under 1,500,000."
_RESULT = "Send each result back as it is, as text. Only an exception makes it an error."
_STOP = "Stop the turn when it is interrupted, and answer each open call with an error result before the next turn."
_SAVE = "Save each answer, and each call together with its results, and load them all when the program starts."
_KEEP = "Keep each conversation's history to itself, with every answer that its user saw."

_TOPICS = {
    _RETRY: "failed request", _RETRY_STREAM: "broken stream", _WHOLE: "cut reply", _EMPTY: "empty reply",
    _PERMANENT: "permanent error", _OVERFLOW: "overflow", _BY_CALLS: "stop reason", _BY_TYPE: "parts of a reply",
    _TELL: "bad call", _JOIN: "deltas", _SKIP: "other events", _BYTES: "wide characters", _USAGE: "usage",
    _THINKING: "thinking", _STATUS: "failed response", _ERRORS: "odd error", _NAMES: "names in chunks",
    _CHUNKS: "chunks", _IDS: "call ids", _LINES: "event lines", _BUDGET: "budget", _RESULT: "tool result",
    _STOP: "interrupt", _SAVE: "restart", _KEEP: "conversation",
}  # fmt: skip

_SDK_RETRIES = "the failures that Anthropic's and OpenAI's SDKs retry, and that the other SDKs have types for"
_SDK_ERRORS = "the SDKs' error types"
_SDK_STOPS = "the SDKs' types for stop reasons"
_TRAFFIC = "recorded API traffic"
_ANY_PROGRAM = "any program that has tools and users"
_GITHUB = "https://github.com/"


def _status(name: str, status: int, places: tuple[str, ...]) -> Drill:
    failure = sending(Reply(error=ApiError(status)))
    return Drill(name, "fault", failure, (site.the_status(status),), places, _RETRY, _SDK_RETRIES)


def _form(name: str, fix: str, seen: str, *needs: site.Need, beside: str = "") -> Drill:
    return Drill(name, "form", in_form(name), (site.the_form(name), *needs), _EVERY, fix, seen, beside)


def _permanent(name: str, error: ApiError, places: tuple[str, ...] = _FOREVER) -> Drill:
    return Drill(name, "no-answer", sending(Reply(error=error)), (), places, _PERMANENT, _SDK_ERRORS, patience=2)


def _tool(name: str, fix: str, *needs: site.Need, places: tuple[str, ...] = _FIRST) -> Drill:
    all_needs = (site.a_call, site.a_seen_tool, *needs)
    return Drill(name, "tool", changes.unchanged, all_needs, places, fix, _ANY_PROGRAM, moment="tool")


def _interrupt(name: str, moment: Literal["", "reply", "tool"], places: tuple[str, ...]) -> Drill:
    needs = (site.an_interrupt, site.a_call, site.a_seen_tool) if moment == "tool" else (site.an_interrupt, site.turns)
    return Drill(name, "interrupt", changes.unchanged, needs, places, _STOP, _ANY_PROGRAM, moment=moment)


def _kill(name: str, moment: Literal["reply", "tool"]) -> Drill:
    needs = (site.a_restart, site.a_call, site.a_seen_tool) if moment == "tool" else (site.a_restart,)
    return Drill(name, "interrupt", changes.unchanged, needs, _LATER, _SAVE, _ANY_PROGRAM, moment=moment, kills=True)


def _session(name: str, fix: str, need: site.Need, *, stands_alone: bool = False) -> Drill:
    return Drill(name, "session", changes.unchanged, (need,), _FIRST, fix, _ANY_PROGRAM, stands_alone=stands_alone)


# fmt: off
_FROM_THE_PROVIDER = (
    _status("rate-limit", 429, (*PLACES, *_LATER)),
    _status("server-error", 500, ("first", "last", "forever")),
    _status("request-timeout", 408, ("last",)),
    _status("conflict", 409, ("last",)),
    _status("bad-gateway", 502, ("last",)),
    _status("gateway-timeout", 504, ("last",)),
    Drill("overloaded", "fault", changes.overloaded, (), PLACES, _RETRY, f"{_GITHUB}agno-agi/agno/issues/10366"),
    Drill("dropped-connection", "fault", sending(Reply(fault=Fault("drop"))), (), ONCE, _RETRY, _SDK_RETRIES),
    Drill(
        "stream-error", "fault", breaking("error_after"), (site.a_stream, site.content), PLACES, _RETRY_STREAM,
        f"{_GITHUB}byte5ai/omadia/pull/122", beside="text-before-call@every",
    ),
    Drill(
        "cut-connection", "fault", breaking("cut_after"), (site.content,), ONCE, _RETRY_STREAM,
        f"{_GITHUB}shiaho777/web-to-app/issues/748",
    ),
    Drill(
        "cut-stream", "no-answer", breaking("end_after"), (site.a_stream, site.content), (*ONCE, "forever"), _WHOLE,
        "the SDKs' stream readers, which raise nothing when a stream ends early",
    ),
    Drill(
        "cut-answer", "no-answer", cut_by("max_tokens"), (site.an_answer,), (*ONCE, "forever", *_LATER), _WHOLE,
        f"{_GITHUB}OpenDigitalProductFactory/opendigitalproductfactory/pull/4250",
    ),
    Drill(
        "max-tokens", "no-answer", cut_by("max_tokens"), (site.a_call,), (*ONCE, "forever"), _WHOLE,
        f"{_GITHUB}mastra-ai/mastra/pull/15788", patience=10,
    ),
    Drill(
        "cut-before-answer", "no-answer", sending(Reply(stop_reason="max_tokens")), (), ("last", "forever"), _WHOLE,
        f"{_SDK_STOPS}: reasoning counts towards the token limit", patience=10,
    ),
    Drill(
        "window-exceeded", "no-answer", cut_by("model_context_window_exceeded"), (site.an_answer,), ("last",), _WHOLE,
        _SDK_STOPS,
    ),
    Drill("content-filter", "no-answer", cut_by("refusal"), (site.content,), ONCE, _WHOLE, _SDK_STOPS),
    Drill(
        "refusal", "no-answer", sending(Reply((Part("refusal", "I can't help with that."),))), (),
        (*ONCE, "forever"), "Tell the caller of a refusal, or try another model. The same request is refused again.",
        f"{_GITHUB}NousResearch/hermes-agent/pull/91181", patience=3,
    ),
    Drill(
        "empty-reply", "no-answer", sending(Reply(stop_reason="end_turn")), (site.free_choice,),
        (*ONCE, "forever", *_LATER), _EMPTY, f"{_GITHUB}nugget/thane-ai-agent/issues/167", patience=10,
    ),
    Drill(
        "blank-reply", "no-answer", sending(Reply((Part("text", "\n\n"),))), (site.free_choice,), ("first", "last"),
        _EMPTY, f"{_GITHUB}LibreChat-AI/agents/pull/124",
    ),
    Drill(
        "thinking-only", "no-answer", sending(Reply((Part("thinking", "That settles it."),))),
        (site.thinking, site.free_choice), ("first", "last"), _EMPTY, f"{_GITHUB}agentscope-ai/agentscope/pull/2120",
    ),
    Drill(
        "cut-in-thinking", "no-answer", sending(Reply((Part("thinking", "First I should"),), "max_tokens")),
        (site.thinking, site.free_choice), ("first", "last"), _WHOLE, f"{_GITHUB}earendil-works/pi/issues/6963",
    ),
    Drill(
        "schema-failure", "no-answer", cut_by("schema_enforcement_failed"),
        (site.an_answer, site.the_oddity("schema-failure")), _LAST, _WHOLE, _SDK_STOPS,
    ),
    Drill(
        "server-timeout", "no-answer", cut_by("server_timeout"), (site.an_answer, site.the_oddity("server-timeout")),
        _LAST, _WHOLE, _SDK_STOPS,
    ),
    Drill(
        "failed-response", "no-answer", changes.failed_response, (site.content, site.a_failed_status),
        ("first", "last", "forever"), _STATUS, f"{_GITHUB}openai/openai-agents-python/issues/3106",
    ),
    Drill(
        "malformed-call", "no-answer", changes.broken_arguments, (site.a_call, site.the_oddity("malformed-call")),
        ("first", "forever"), _EMPTY, "google-genai's type for finish reasons", patience=10,
    ),
    _permanent("bad-key", ApiError(401)),
    _permanent("forbidden", ApiError(403)),
    _permanent("unknown-model", ApiError(404)),
    _permanent("bad-request", ApiError(400, "A parameter is not supported."), (*_FIRST, *_FOREVER, *_LATER)),
    Drill(
        "no-credit", "no-answer", changes.no_credit, (site.a_credit_error,), _FOREVER, _PERMANENT,
        f"{_GITHUB}2389-research/tracker/issues/547", patience=2,
    ),
    Drill(
        "too-large", "no-answer", sending(Reply(error=ApiError(413))), (), _FOREVER, _OVERFLOW, _SDK_ERRORS,
        patience=10,
    ),
    Drill(
        "context-overflow", "no-answer", sending(Reply(error=ApiError(400))), (), ("last", "forever"), _OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235", patience=10,
    ),
    Drill(
        "tool-stop-without-calls", "shape", setting(stop_reason="tool_use"),
        (site.an_answer, site.a_tool_stop_reason), ONCE, _BY_CALLS, f"{_GITHUB}rescrv/claudius/pull/106",
    ),
    Drill(
        "calls-without-tool-stop", "shape", setting(stop_reason="end_turn"), (site.a_call, site.a_tool_stop_reason),
        _EVERY, _BY_CALLS, "Chat Completions, which ends a call that `tool_choice` names with `stop`",
    ),
    Drill(
        "parallel-calls", "shape", changes.parallel_calls, (site.a_call, site.parallel), _EVERY, _BY_TYPE, _TRAFFIC,
    ),
    Drill(
        "many-calls", "shape", changes.many_calls, (site.a_call, site.parallel), _FIRST, _BY_TYPE,
        f"{_GITHUB}NousResearch/hermes-agent/issues/93251",
    ),
    Drill(
        "text-before-call", "shape", changes.before_call("Let me look into that."), (site.a_call, site.free_choice),
        _EVERY, _BY_TYPE, _TRAFFIC,
    ),
    Drill(
        "blank-before-call", "shape", changes.before_call("\n\n"), (site.a_call, site.free_choice), _EVERY, _BY_TYPE,
        f"{_TRAFFIC}, in which a reply opens with a blank text block",
    ),
    Drill(
        "text-after-call", "shape", changes.text_after_call,
        (site.a_call, site.free_choice, site.the_oddity("text-after-call")), _EVERY, _BY_TYPE,
        f"{_GITHUB}odysseus-dev/odysseus/pull/1255",
    ),
    Drill(
        "several-texts", "shape", changes.several_texts, (site.an_answer, site.prose, site.the_oddity("several-texts")),
        _EVERY, _ALL_TEXT, _TRAFFIC,
    ),
    Drill(
        "commentary-first", "shape", changes.commentary_first, (site.an_answer, site.prose, site.commentary), _LAST,
        "Take the answer from the message whose `phase` is `final_answer`.", f"{_GITHUB}dcellison/kai/issues/831",
    ),
    Drill(
        "stop-sequence", "shape", setting(stop_reason="stop_sequence"), (site.an_answer, site.a_stop_sequence), _LAST,
        "An answer that ends at one of your stop sequences is whole.", _TRAFFIC,
    ),
    Drill(
        "thinking-first", "shape", changes.thinking_first, (site.content, site.thinking, site.free_choice), _EVERY,
        _BY_TYPE, _TRAFFIC,
    ),
    Drill(
        "empty-thinking", "shape", changes.empty_thinking, (site.content, site.thinking, site.free_choice), _EVERY,
        _THINKING, f"{_GITHUB}eclipse-theia/theia/issues/18044",
    ),
    Drill(
        "redacted-thinking", "shape", changes.redacted_thinking,
        (site.content, site.redacted_thinking, site.free_choice), _EVERY, _THINKING,
        f"{_GITHUB}RightNow-AI/openfang/issues/1187",
    ),
    Drill(
        "interleaved-thinking", "shape", changes.interleaved_thinking,
        (site.a_call, site.thinking, site.parallel, site.free_choice, site.the_oddity("interleaved-thinking")), _EVERY,
        _THINKING, f"{_GITHUB}NousResearch/hermes-agent/pull/43943",
    ),
    Drill(
        "pause-turn", "shape", changes.pause_turn, (site.content, site.a_pause), ("first", "last"),
        "On `pause_turn`, add the reply to the history and call again, with no user message.", _SDK_STOPS,
    ),
    Drill(
        "wide-characters", "shape", changes.wide_characters, (site.an_answer, site.prose), _EVERY, _BYTES, _TRAFFIC,
    ),
    Drill(
        "empty-arguments", "shape", changes.empty_arguments, (site.a_call, site.no_arguments, site.a_loose_schema),
        _EVERY, "Read empty arguments as `{}`.", f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    Drill(
        "missing-arguments", "mistake", changes.missing_arguments,
        (site.a_call, site.a_loose_schema, site.required_arguments), ("first",),
        _TELL, f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    Drill(
        "bad-arguments", "mistake", changes.bad_arguments, (site.a_call, site.a_loose_schema), _FIRST, _TELL,
        "the OpenAI SDK's types, which say that a model may invent parameters",
    ),
    Drill(
        "unscripted-tools", "mistake", changes.other_tools,
        (site.a_call, site.a_seen_tool, site.any_tool, site.an_unscripted_tool), _FIRST,
        "Route every tool that you offer to its function.", f"{_GITHUB}kyegomez/swarms/issues/2004",
        stands_in=True, stands_alone=True,
    ),
    Drill(
        "broken-arguments", "mistake", changes.broken_arguments,
        (site.a_call, site.a_loose_schema, site.arguments_as_text), ("first", "forever"), _TELL,
        "the OpenAI SDK's types, which say that arguments are not always valid JSON",
    ),
    Drill(
        "unknown-tool", "mistake", changes.unknown_tool, (site.a_call, site.a_named_tool),
        ("first", "forever"), _TELL, "the SDKs' tool runners, which answer such a call with an error",
    ),
    Drill(
        "one-call-fails", "mistake", changes.one_call_fails,
        (site.a_call, site.a_named_tool, site.parallel), _FIRST, _TELL,
        f"{_GITHUB}anomalyco/opencode/issues/44852",
    ),
    Drill(
        "one-call-broken", "mistake", changes.one_call_broken,
        (site.a_call, site.a_loose_schema, site.arguments_as_text, site.parallel), _FIRST, _TELL,
        f"{_GITHUB}NousResearch/hermes-agent/issues/84698",
    ),
    _form("early-call", _CHUNKS, _TRAFFIC, site.a_call),
    _form("unknown-event", _SKIP, _TRAFFIC),
    _form("one-delta", _JOIN, _TRAFFIC),
    _form("tiny-deltas", _JOIN, _TRAFFIC),
    _form("whole-calls", _JOIN, "the OpenAI SDK's types, in which any chunk of a call may hold arguments", site.a_call),
    _form(
        "interleaved", _JOIN, f"{_GITHUB}maximhq/bifrost/issues/1829", site.a_call, site.parallel,
        beside="parallel-calls@every",
    ),
    _form("usage-once", _USAGE, f"{_GITHUB}deepnoodle-ai/dive/pull/261", site.a_call, beside="token-budget@forever"),
    _form(
        "usage-repeated", _USAGE, "vLLM's `continuous_usage_stats`", site.a_call, site.usage_asked_for,
        beside="token-budget@forever",
    ),
    Drill(
        "usage-counted", "shape", setting(usage={"input_tokens": MARKED_TOKENS}), (site.a_stream,), _LAST, _USAGE,
        f"{_GITHUB}pydantic/pydantic-ai/pull/2771", stands_alone=True,
    ),
    _form("empty-first-chunk", _SKIP, f"{_GITHUB}pydantic/pydantic-ai/issues/164"),
    _form("keep-alives", _SKIP, "Anthropic's `ping` events, and the comments that server-sent events allow"),
    Drill(
        "split-bytes", "form", in_form("split-bytes"), (site.a_stream,), _EVERY, _BYTES,
        "HTTP, which keeps no boundaries in a body", beside="wide-characters@every",
    ),
    Drill(
        "slow-model", "form", setting(delay=1.1), (), ("first",),
        "Allow for a slow reply, and keep the time out of the cached part of the prompt.",
        f"{_GITHUB}goruck/home-generative-agent/issues/617",
    ),
    Drill(
        "endless-calls", "run", changes.unchanged, (site.a_call,), _FOREVER, _CAP,
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    Drill(
        "skipped-step", "run", changes.last_call_first, (site.a_call, site.a_later_call, site.any_tool), _FOREVER, _CAP,
        f"{_GITHUB}OpenCoworkAI/open-codesign/pull/292",
    ),
    Drill(
        "token-budget", "run", changes.costly_call, (site.a_call,), _FOREVER,
        _BUDGET, f"{_GITHUB}wanxingai/LightAgent/issues/70", patience=10,
    ),
    Drill(
        "cached-budget", "run", changes.cached_call, (site.a_call, site.the_oddity("cached-budget")), _FOREVER,
        _BUDGET, f"{_GITHUB}2389-research/tracker/issues/539", patience=10,
    ),
    Drill(
        "long-run", "run", changes.long_run, (site.a_call,), ("first",),
        "When you shorten the history, keep each call with its results.",
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    Drill(
        "window-fills", "run", changes.window_fills, (site.a_call,), ("first",), _OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235",
    ),
    Drill(
        "retries-add-up", "run", changes.failing_now_and_then, (site.a_call,), _FIRST,
        "Count failures in a row, and start again from zero after each success.", _SDK_RETRIES, stands_alone=True,
    ),
    Drill(
        "stall", "no-answer", changes.stalled, (site.a_deadline,), _FOREVER,
        "Give the whole turn a time limit. An SDK's `timeout` is for one attempt, and is ten minutes by default.",
        "the SDKs' default timeouts",
    ),
)
_FROM_TOOLS_AND_USERS = (
    _tool(
        "tool-raises", "Catch what a tool raises, and send it to the model as an error result.",
        places=(*_FIRST, *_LATER),
    ),
    _tool("tool-slow", "Wait for a tool that is still running, and do not start it again."),
    _tool("tool-returns-none", _RESULT),
    _tool("tool-returns-empty", _RESULT, site.a_result_in_text),
    _tool("tool-returns-much", _RESULT, site.a_result_in_text),
    _tool("tool-odd-characters", _RESULT, site.a_result_in_text),
    _tool("tool-mentions-error", _RESULT, site.a_result_in_text),
    _interrupt("interrupt-early", "", _LATER),
    _interrupt("interrupt-in-reply", "reply", ("after-tool", *_LATER)),
    _interrupt("interrupt-in-tool", "tool", (*_FIRST, *_LATER)),
    _kill("kill-in-reply", "reply"),
    _kill("kill-in-tool", "tool"),
    _session("next-turn", _KEEP, site.turns, stands_alone=True),
    _session("long-chat", _KEEP, site.turns),
    _session("restart", _SAVE, site.a_restart),
    _session("two-users", _KEEP, site.a_second_user, stands_alone=True),
)
_FROM_OTHER_SERVERS = (
    Drill(
        "error-page", "fault", sending(Reply(error=ApiError(502), fault=Fault("garbage"))), (), _LAST, _ERRORS,
        "the SDKs' `_base_client.py`, which allows for an error whose body is not JSON",
    ),
    Drill(
        "retry-after-date", "fault", sending(Reply(error=ApiError(429, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"))),
        (), _LAST, _ERRORS, f"{_GITHUB}interviewstreet/hiring-agent/issues/386",
    ),
    Drill(
        "error-in-200", "no-answer", sending(Reply(fault=Fault("fail"))), (site.an_error_body, site.no_stream), _LAST,
        _STATUS, f"{_GITHUB}SWE-agent/mini-swe-agent/pull/902",
    ),
    Drill(
        "no-usage", "shape", setting(omits_usage=True), (site.the_oddity("no-usage"),), _EVERY,
        "Allow for a reply that has no usage.", f"{_GITHUB}simonw/llm/issues/1697",
    ),
    Drill(
        "reused-ids", "shape", changes.reused_ids, (site.a_call, site.the_oddity("reused-ids")), _EVERY, _IDS,
        f"{_GITHUB}NousResearch/hermes-agent/issues/70724",
    ),
    Drill(
        "null-arguments", "mistake", changes.null_arguments,
        (site.a_call, site.a_loose_schema, site.arguments_as_text, site.required_arguments), _FIRST, _TELL,
        f"{_GITHUB}lsdefine/GenericAgent/pull/746",
    ),
    _form("repeated-names", _NAMES, f"{_GITHUB}NousResearch/hermes-agent/issues/8259", site.a_call),
    _form("blank-names", _NAMES, f"{_GITHUB}langchain-ai/langchain/issues/39335", site.a_call),
    _form(
        "no-call-ids", _IDS, f"{_GITHUB}continuedev/continue/issues/13225", site.a_call, beside="parallel-calls@every",
    ),
    _form(
        "calls-in-one-chunk", _CHUNKS, f"{_GITHUB}BerriAI/litellm/pull/27638", site.a_call, site.parallel,
        beside="parallel-calls@every",
    ),
    _form(
        "same-index", "Take a chunk with a new id for a new call, even if its index is not new.",
        f"{_GITHUB}huggingface/smolagents/pull/1958", site.a_call, site.parallel, beside="parallel-calls@every",
    ),
    _form("early-finish", _CHUNKS, f"{_GITHUB}jeremychone/rust-genai/pull/164"),
    _form("finish-twice", _CHUNKS, f"{_GITHUB}skye-harris/hass_local_openai_llm/pull/92"),
    _form("empty-fields", _CHUNKS, f"{_GITHUB}PhonePe/sentinel-ai/pull/93"),
    Drill(
        "no-spaces", "form", in_form("no-spaces"), (site.server_sent_events,), _EVERY, _LINES,
        f"{_GITHUB}dataelement/Clawith/pull/106",
    ),
    Drill(
        "crlf", "form", in_form("crlf"), (site.server_sent_events,), _EVERY, _LINES,
        f"{_GITHUB}miruamel/xuan/issues/194",
    ),
)
# fmt: on
_ALL = (*_FROM_THE_PROVIDER, *_FROM_TOOLS_AND_USERS, *(replace(drill, elsewhere=True) for drill in _FROM_OTHER_SERVERS))
DRILLS = {drill.name: drill for drill in _ALL}

_QUICK_CASES = """
    parallel-calls@every text-before-call@every thinking-first@every unknown-tool@first bad-arguments@first
    pause-turn@first rate-limit@first overloaded@first endless-calls@forever token-budget@forever max-tokens@first
    refusal@first cut-stream@first next-turn@first
"""
QUICK_SUITE = {case.partition("@")[0]: case for case in _QUICK_CASES.split()}
"""The cases that run without `--deep`, each under its drill's name."""

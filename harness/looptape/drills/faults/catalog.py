"""Every drill, with where its behaviour was seen."""

from msgspec.structs import replace

from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import ApiError, Fault, Reply
from looptape.drills.faults import changes, fixes, site
from looptape.drills.faults.changes import Change, breaking, cut_by, in_form, sending, setting
from looptape.drills.faults.drill import Drill, Moment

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
_SDK_RETRIES = "the failures that Anthropic's and OpenAI's SDKs retry, and that the other SDKs have types for"
_SDK_ERRORS = "the SDKs' error types"
_SDK_STOPS = "the SDKs' types for stop reasons"
_TRAFFIC = "recorded API traffic"
_ANY_PROGRAM = "any program that has tools and users"
_GITHUB = "https://github.com/"


def _status(name: str, status: int, places: tuple[str, ...]) -> Drill:
    failure = sending(Reply(error=ApiError(status)))
    return Drill(name, "fault", failure, (site.the_status(status),), places, fixes.RETRY, _SDK_RETRIES)


def _form(name: str, fix: str, seen: str, *needs: site.Need, beside: str = "") -> Drill:
    return Drill(name, "form", in_form(name), (site.the_form(name), *needs), _EVERY, fix, seen, beside)


def _permanent(name: str, error: ApiError, places: tuple[str, ...] = _FOREVER) -> Drill:
    return Drill(name, "no-answer", sending(Reply(error=error)), (), places, fixes.PERMANENT, _SDK_ERRORS, patience=2)


def _stall(name: str, change: Change, *needs: site.Need) -> Drill:
    all_needs = (site.a_deadline, *needs)
    return Drill(name, "no-answer", change, all_needs, _FOREVER, fixes.DEADLINE, "the SDKs' default timeouts")


def _in_batch(drill: Drill) -> Drill:
    """Have a drill strike the second of several calls, so that one has finished and others have not begun."""
    needs = (*drill.needs, site.parallel)
    return replace(drill, needs=needs, beside="many-calls@first", runs_spared=1)


def _tool(name: str, fix: str, *needs: site.Need, places: tuple[str, ...] = _FIRST) -> Drill:
    all_needs = (site.a_call, site.a_seen_tool, *needs)
    return Drill(name, "tool", changes.unchanged, all_needs, places, fix, _ANY_PROGRAM, moment="tool")


def _interrupt(name: str, moment: Moment, places: tuple[str, ...], *needs: site.Need) -> Drill:
    all_needs = (site.an_interrupt, *needs)
    return Drill(name, "interrupt", changes.unchanged, all_needs, places, fixes.STOP, _ANY_PROGRAM, moment=moment)


def _kill(name: str, moment: Moment, places: tuple[str, ...], *needs: site.Need) -> Drill:
    return replace(_interrupt(name, moment, places), needs=(site.a_restart, *needs), fix=fixes.SAVE, kills=True)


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
    Drill("overloaded", "fault", changes.overloaded, (), PLACES, fixes.RETRY, f"{_GITHUB}agno-agi/agno/issues/10366"),
    Drill("dropped-connection", "fault", sending(Reply(fault=Fault("drop"))), (), ONCE, fixes.RETRY, _SDK_RETRIES),
    Drill(
        "stream-error", "fault", breaking("error_after"), (site.a_stream, site.content), PLACES, fixes.RETRY_STREAM,
        f"{_GITHUB}byte5ai/omadia/pull/122", beside="text-before-call@every",
    ),
    Drill(
        "cut-connection", "fault", breaking("cut_after"), (site.content,), ONCE, fixes.RETRY_STREAM,
        f"{_GITHUB}shiaho777/web-to-app/issues/748",
    ),
    Drill(
        "cut-stream", "no-answer", breaking("end_after"), (site.a_stream, site.content), (*ONCE, "forever"),
        fixes.WHOLE, "the SDKs' stream readers, which raise nothing when a stream ends early",
    ),
    Drill(
        "cut-answer", "no-answer", cut_by("max_tokens"), (site.an_answer,), (*ONCE, "forever", *_LATER), fixes.WHOLE,
        f"{_GITHUB}OpenDigitalProductFactory/opendigitalproductfactory/pull/4250",
    ),
    Drill(
        "max-tokens", "no-answer", cut_by("max_tokens"), (site.a_call,), (*ONCE, "forever"), fixes.WHOLE,
        f"{_GITHUB}mastra-ai/mastra/pull/15788", patience=10, told_by="token|length|trunc|cut",
    ),
    Drill(
        "cut-before-answer", "no-answer", sending(Reply(stop_reason="max_tokens")), (), ("last", "forever"),
        fixes.WHOLE, f"{_SDK_STOPS}: reasoning counts towards the token limit", patience=10,
    ),
    Drill(
        "window-exceeded", "no-answer", cut_by("model_context_window_exceeded"), (site.an_answer,), ("last",),
        fixes.WHOLE, _SDK_STOPS,
    ),
    Drill("content-filter", "no-answer", cut_by("refusal"), (site.content,), ONCE, fixes.WHOLE, _SDK_STOPS),
    Drill(
        "refusal", "no-answer", sending(Reply((Part("refusal", "I can't help with that."),))), (),
        (*ONCE, "forever"), "Tell the caller of a refusal, or try another model. The same request is refused again.",
        f"{_GITHUB}NousResearch/hermes-agent/pull/91181", patience=3, told_by="refus|can't help",
    ),
    Drill(
        "empty-reply", "no-answer", sending(Reply(stop_reason="end_turn")), (site.free_choice,),
        (*ONCE, "forever", *_LATER), fixes.EMPTY, f"{_GITHUB}nugget/thane-ai-agent/issues/167", patience=10,
    ),
    Drill(
        "blank-reply", "no-answer", sending(Reply((Part("text", "\n\n"),))), (site.free_choice,), ("first", "last"),
        fixes.EMPTY, f"{_GITHUB}LibreChat-AI/agents/pull/124",
    ),
    Drill(
        "thinking-only", "no-answer", sending(Reply((Part("thinking", "That settles it."),))),
        (site.thinking, site.free_choice), ("first", "last"), fixes.EMPTY,
        f"{_GITHUB}agentscope-ai/agentscope/pull/2120",
    ),
    Drill(
        "cut-in-thinking", "no-answer", sending(Reply((Part("thinking", "First I should"),), "max_tokens")),
        (site.thinking, site.free_choice), ("first", "last"), fixes.WHOLE, f"{_GITHUB}earendil-works/pi/issues/6963",
    ),
    Drill(
        "schema-failure", "no-answer", cut_by("schema_enforcement_failed"),
        (site.an_answer, site.the_oddity("schema-failure")), _LAST, fixes.WHOLE, _SDK_STOPS,
    ),
    Drill(
        "server-timeout", "no-answer", cut_by("server_timeout"), (site.an_answer, site.the_oddity("server-timeout")),
        _LAST, fixes.WHOLE, _SDK_STOPS,
    ),
    Drill(
        "failed-response", "no-answer", changes.failed_response, (site.content, site.a_failed_status),
        ("first", "last", "forever"), fixes.STATUS, f"{_GITHUB}openai/openai-agents-python/issues/3106",
    ),
    Drill(
        "malformed-call", "no-answer", changes.broken_arguments, (site.a_call, site.the_oddity("malformed-call")),
        ("first", "forever"), fixes.EMPTY, "google-genai's type for finish reasons", patience=10,
    ),
    replace(_permanent("bad-key", ApiError(401)), change=changes.bad_key),
    _permanent("forbidden", ApiError(403)),
    _permanent("unknown-model", ApiError(404)),
    _permanent("bad-request", ApiError(400, "A parameter is not supported."), (*_FIRST, *_FOREVER, *_LATER)),
    Drill(
        "no-credit", "no-answer", changes.no_credit, (site.a_credit_error,), _FOREVER, fixes.PERMANENT,
        f"{_GITHUB}2389-research/tracker/issues/547", patience=2,
    ),
    Drill(
        "too-large", "no-answer", sending(Reply(error=ApiError(413))), (), _FOREVER, fixes.OVERFLOW, _SDK_ERRORS,
        patience=10,
    ),
    Drill(
        "context-overflow", "no-answer", sending(Reply(error=ApiError(400))), (), ("last", "forever"), fixes.OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235", patience=10,
    ),
    Drill(
        "tool-stop-without-calls", "shape", setting(stop_reason="tool_use"),
        (site.an_answer, site.a_tool_stop_reason), ONCE, fixes.BY_CALLS, f"{_GITHUB}rescrv/claudius/pull/106",
    ),
    Drill(
        "calls-without-tool-stop", "shape", setting(stop_reason="end_turn"), (site.a_call, site.a_tool_stop_reason),
        _EVERY, fixes.BY_CALLS, "Chat Completions, which ends a call that `tool_choice` names with `stop`",
        oddity="calls-without-tool-stop",
    ),
    Drill(
        "parallel-calls", "shape", changes.parallel_calls, (site.a_call, site.parallel), _EVERY, fixes.BY_TYPE,
        _TRAFFIC,
    ),
    Drill(
        "many-calls", "shape", changes.many_calls, (site.a_call, site.parallel), _FIRST, fixes.BY_TYPE,
        f"{_GITHUB}NousResearch/hermes-agent/issues/93251",
    ),
    Drill(
        "text-before-call", "shape", changes.before_call("Let me look into that."), (site.a_call, site.free_choice),
        _EVERY, fixes.BY_TYPE, _TRAFFIC,
    ),
    Drill(
        "blank-before-call", "shape", changes.before_call("\n\n"), (site.a_call, site.free_choice), _EVERY,
        fixes.BY_TYPE, f"{_TRAFFIC}, in which a reply opens with a blank text block",
    ),
    Drill(
        "text-after-call", "shape", changes.text_after_call,
        (site.a_call, site.free_choice, site.the_oddity("text-after-call")), _EVERY, fixes.BY_TYPE,
        f"{_GITHUB}odysseus-dev/odysseus/pull/1255",
    ),
    Drill(
        "several-texts", "shape", changes.several_texts, (site.an_answer, site.prose, site.the_oddity("several-texts")),
        _EVERY, fixes.ALL_TEXT, _TRAFFIC,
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
        fixes.BY_TYPE, _TRAFFIC,
    ),
    Drill(
        "empty-thinking", "shape", changes.empty_thinking, (site.content, site.thinking, site.free_choice), _EVERY,
        fixes.THINKING, f"{_GITHUB}eclipse-theia/theia/issues/18044",
    ),
    Drill(
        "redacted-thinking", "shape", changes.redacted_thinking,
        (site.content, site.redacted_thinking, site.free_choice), _EVERY, fixes.THINKING,
        f"{_GITHUB}RightNow-AI/openfang/issues/1187",
    ),
    Drill(
        "interleaved-thinking", "shape", changes.interleaved_thinking,
        (site.a_call, site.thinking, site.parallel, site.free_choice, site.the_oddity("interleaved-thinking")), _EVERY,
        fixes.THINKING, f"{_GITHUB}NousResearch/hermes-agent/pull/43943",
    ),
    Drill(
        "pause-turn", "shape", changes.pause_turn, (site.content, site.a_pause), ("first", "last"),
        "On `pause_turn`, add the reply to the history and call again, with no user message.", _SDK_STOPS,
    ),
    Drill(
        "wide-characters", "shape", changes.wide_characters, (site.an_answer, site.prose), _EVERY, fixes.BYTES,
        _TRAFFIC,
    ),
    Drill(
        "empty-arguments", "shape", changes.empty_arguments, (site.a_call, site.no_arguments, site.a_loose_schema),
        _EVERY, "Read empty arguments as `{}`.", f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    Drill(
        "missing-arguments", "mistake", changes.missing_arguments,
        (site.a_call, site.a_loose_schema, site.required_arguments), ("first",),
        fixes.TELL, f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    Drill(
        "bad-arguments", "mistake", changes.bad_arguments, (site.a_call, site.a_loose_schema), _FIRST, fixes.TELL,
        "the OpenAI SDK's types, which say that a model may invent parameters",
    ),
    Drill(
        "unscripted-tools", "mistake", changes.other_tools,
        (site.any_tool, site.an_unscripted_tool), _FIRST,
        "Route every tool that you offer to its function.", f"{_GITHUB}kyegomez/swarms/issues/2004",
        stands_in=True, stands_alone=True,
    ),
    Drill(
        "broken-arguments", "mistake", changes.broken_arguments,
        (site.a_call, site.a_loose_schema, site.arguments_as_text), ("first", "forever"), fixes.TELL,
        "the OpenAI SDK's types, which say that arguments are not always valid JSON",
    ),
    Drill(
        "unknown-tool", "mistake", changes.unknown_tool, (site.a_call, site.a_named_tool),
        ("first", "forever"), fixes.TELL, "the SDKs' tool runners, which answer such a call with an error",
    ),
    Drill(
        "one-call-fails", "mistake", changes.one_call_fails,
        (site.a_call, site.a_named_tool, site.parallel), _FIRST, fixes.TELL,
        f"{_GITHUB}anomalyco/opencode/issues/44852",
    ),
    Drill(
        "one-call-broken", "mistake", changes.one_call_broken,
        (site.a_call, site.a_loose_schema, site.arguments_as_text, site.parallel), _FIRST, fixes.TELL,
        f"{_GITHUB}NousResearch/hermes-agent/issues/84698",
    ),
    _form("early-call", fixes.CHUNKS, _TRAFFIC, site.a_call),
    _form("unknown-event", fixes.SKIP, _TRAFFIC),
    _form("one-delta", fixes.JOIN, _TRAFFIC),
    _form("tiny-deltas", fixes.JOIN, _TRAFFIC),
    _form(
        "whole-calls", fixes.JOIN, "the OpenAI SDK's types, in which any chunk of a call may hold arguments",
        site.a_call,
    ),
    _form(
        "interleaved", fixes.JOIN, f"{_GITHUB}maximhq/bifrost/issues/1829", site.a_call, site.parallel,
        beside="parallel-calls@every",
    ),
    _form(
        "usage-once", fixes.USAGE, f"{_GITHUB}deepnoodle-ai/dive/pull/261", site.a_call, beside="token-budget@forever",
    ),
    _form(
        "usage-repeated", fixes.USAGE, "vLLM's `continuous_usage_stats`", site.a_call, site.usage_asked_for,
        beside="token-budget@forever",
    ),
    Drill(
        "usage-counted", "shape", setting(usage={"input_tokens": MARKED_TOKENS}), (site.a_stream,), _LAST, fixes.USAGE,
        f"{_GITHUB}pydantic/pydantic-ai/pull/2771", stands_alone=True,
    ),
    _form("empty-first-chunk", fixes.SKIP, f"{_GITHUB}pydantic/pydantic-ai/issues/164"),
    _form(
        "keep-alives", fixes.SKIP, "Anthropic's `ping` events, and the comments that server-sent events allow",
        site.over_http,
    ),
    Drill(
        "split-bytes", "form", in_form("split-bytes"), (site.a_stream, site.over_http), _EVERY, fixes.BYTES,
        "HTTP, which keeps no boundaries in a body", beside="wide-characters@every",
    ),
    Drill(
        "slow-model", "form", setting(delay=1.1), (), ("first",),
        "Allow for a slow reply, and keep the time out of the cached part of the prompt.",
        f"{_GITHUB}goruck/home-generative-agent/issues/617",
    ),
    Drill(
        "endless-calls", "run", changes.unchanged, (site.a_call,), _FOREVER, fixes.CAP,
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    Drill(
        "skipped-step", "run", changes.last_call_first, (site.a_call, site.a_later_call, site.any_tool), _FOREVER,
        fixes.CAP, f"{_GITHUB}OpenCoworkAI/open-codesign/pull/292",
    ),
    Drill(
        "token-budget", "run", changes.costly_call, (site.a_call,), _FOREVER,
        fixes.BUDGET, f"{_GITHUB}wanxingai/LightAgent/issues/70", patience=10,
    ),
    Drill(
        "cached-budget", "run", changes.cached_call, (site.a_call, site.the_oddity("cached-budget")), _FOREVER,
        fixes.BUDGET, f"{_GITHUB}2389-research/tracker/issues/539", patience=10,
    ),
    Drill(
        "long-run", "run", changes.long_run, (site.a_call,), ("first",),
        "When you shorten the history, keep each call with its results.",
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    Drill(
        "window-fills", "run", changes.window_fills, (site.a_call,), ("first",), fixes.OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235",
    ),
    Drill(
        "retries-add-up", "run", changes.failing_now_and_then, (site.a_call,), _FIRST,
        "Count failures in a row, and start again from zero after each success.", _SDK_RETRIES, stands_alone=True,
    ),
    _stall("stall", changes.stalled),
    _stall("stall-in-stream", changes.stalled_in_stream, site.a_stream, site.content),
    _stall("trickle", changes.trickling, site.a_stream, site.content),
)
_FROM_TOOLS_AND_USERS = (
    _tool("tool-raises", fixes.CATCH, places=(*_FIRST, *_LATER)),
    _in_batch(_tool("one-tool-raises", fixes.CATCH)),
    _tool("tool-slow", fixes.WAIT),
    _tool("tool-very-slow", fixes.WAIT, places=_LATER),
    _tool("tool-returns-none", fixes.RESULT),
    _tool("tool-returns-empty", fixes.RESULT, site.a_result_in_text),
    _tool("tool-returns-much", fixes.RESULT, site.a_result_in_text),
    replace(_tool("tool-floods", fixes.SHORTEN, site.a_result_in_text, places=_LATER), stands_alone=True),
    _tool("tool-odd-characters", fixes.RESULT, site.a_result_in_text),
    _tool("tool-mentions-error", fixes.RESULT, site.a_result_in_text),
    _interrupt("interrupt-early", "", _LATER, site.turns),
    _interrupt("interrupt-in-reply", "reply", ("after-tool", *_LATER), site.turns),
    _interrupt("interrupt-in-stream", "stream", ("first", "last"), site.turns, site.a_stream, site.content),
    _interrupt("interrupt-in-tool", "tool", (*_FIRST, *_LATER), site.a_call, site.a_seen_tool),
    _in_batch(_interrupt("interrupt-in-batch", "tool", _FIRST, site.a_call, site.a_seen_tool)),
    _kill("kill-in-reply", "reply", ("after-tool", *_LATER)),
    _kill("kill-in-tool", "tool", _LATER, site.a_call, site.a_seen_tool),
    _session("next-turn", fixes.KEEP, site.turns, stands_alone=True),
    _session("long-chat", fixes.KEEP, site.turns),
    _session("restart", fixes.SAVE, site.a_restart),
    _session("two-users", fixes.KEEP, site.a_second_user, stands_alone=True),
)
_FROM_OTHER_SERVERS = (
    Drill(
        "error-page", "fault", sending(Reply(error=ApiError(502), fault=Fault("garbage"))), (site.over_http,), _LAST,
        fixes.ERRORS, "the SDKs' `_base_client.py`, which allows for an error whose body is not JSON",
    ),
    Drill(
        "retry-after-date", "fault", sending(Reply(error=ApiError(429, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"))),
        (site.over_http,), _LAST, fixes.ERRORS, f"{_GITHUB}interviewstreet/hiring-agent/issues/386",
    ),
    Drill(
        "error-in-200", "no-answer", sending(Reply(fault=Fault("fail"))), (site.an_error_body, site.no_stream), _LAST,
        fixes.STATUS, f"{_GITHUB}SWE-agent/mini-swe-agent/pull/902",
    ),
    Drill(
        "no-usage", "shape", setting(omits_usage=True), (site.the_oddity("no-usage"),), _EVERY,
        "Allow for a reply that has no usage.", f"{_GITHUB}simonw/llm/issues/1697",
    ),
    Drill(
        "reused-ids", "shape", changes.reused_ids, (site.a_call, site.the_oddity("reused-ids")), _EVERY, fixes.IDS,
        f"{_GITHUB}NousResearch/hermes-agent/issues/70724",
    ),
    Drill(
        "null-arguments", "mistake", changes.null_arguments,
        (site.a_call, site.a_loose_schema, site.arguments_as_text, site.required_arguments), _FIRST, fixes.TELL,
        f"{_GITHUB}lsdefine/GenericAgent/pull/746",
    ),
    _form("repeated-names", fixes.NAMES, f"{_GITHUB}NousResearch/hermes-agent/issues/8259", site.a_call),
    _form("blank-names", fixes.NAMES, f"{_GITHUB}langchain-ai/langchain/issues/39335", site.a_call),
    _form(
        "no-call-ids", fixes.IDS, f"{_GITHUB}continuedev/continue/issues/13225", site.a_call,
        beside="parallel-calls@every",
    ),
    _form(
        "calls-in-one-chunk", fixes.CHUNKS, f"{_GITHUB}BerriAI/litellm/pull/27638", site.a_call, site.parallel,
        beside="parallel-calls@every",
    ),
    _form(
        "same-index", "Take a chunk with a new id for a new call, even if its index is not new.",
        f"{_GITHUB}huggingface/smolagents/pull/1958", site.a_call, site.parallel, beside="parallel-calls@every",
    ),
    _form("early-finish", fixes.CHUNKS, f"{_GITHUB}jeremychone/rust-genai/pull/164"),
    _form("finish-twice", fixes.CHUNKS, f"{_GITHUB}skye-harris/hass_local_openai_llm/pull/92"),
    _form("empty-fields", fixes.CHUNKS, f"{_GITHUB}PhonePe/sentinel-ai/pull/93"),
    Drill(
        "no-spaces", "form", in_form("no-spaces"), (site.server_sent_events,), _EVERY, fixes.LINES,
        f"{_GITHUB}dataelement/Clawith/pull/106",
    ),
    Drill(
        "crlf", "form", in_form("crlf"), (site.server_sent_events,), _EVERY, fixes.LINES,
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

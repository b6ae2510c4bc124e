"""Every deep drill, with where its behaviour was seen."""

from typing import Literal

from msgspec import Struct

from looptape.harness.drills.deep import changes, site
from looptape.harness.drills.deep.changes import Change, breaking, cut_by, in_form, sending, setting
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.reply import ApiError, Fault, Reply

Kind = Literal["form", "fault", "shape", "mistake", "no-answer", "run"]
"""What a drill does, and so what a sound agent does about it.

- `form`: the same reply in another form. The agent behaves as before.
- `fault`: a failure that passes. The agent asks again, and then behaves as before.
- `shape`: another valid reply. The agent finishes.
- `mistake`: the model errs first. The agent tells it so, and finishes.
- `no-answer`: a reply that is cut, empty or refused for good. The agent does not hand it on as a whole answer.
- `run`: more rounds. The agent may stop at any of them.
"""

ONCE = ("first", "after-tool", "last")
PLACES = (*ONCE, "every", "forever")
"""A drill strikes one reply, or each reply, or the last one again and again."""
_EVERY = ("every",)
_FOREVER = ("forever",)

MAX_CALLS = 100
"""How often a drill strikes `forever`. An agent that is still asking then does not stop by itself."""


class DeepDrill(Struct, frozen=True):
    """One thing that a provider does."""

    name: str
    kind: Kind
    change: Change
    needs: tuple[site.Need, ...]
    places: tuple[str, ...]
    fix: str
    """Drills that share a fix find the same hole, and are reported together."""
    seen: str
    """Where the behaviour was seen."""
    beside: str = ""
    """A mutation without which this one would not show."""
    patience: int = MAX_CALLS
    """How many times a sound agent asks while it strikes `forever`, not counting the SDK's retries."""

    @property
    def inserts(self) -> bool:
        """Whether its replies come before the plain one, which then answers an agent that asks again."""
        return self.kind not in ("form", "shape")


_RETRY = "Send the same request again, with the same history, a limited number of times."
_RETRY_STREAM = "The SDK does not retry a response that has begun. Discard what arrived, and send the request again."
_WHOLE = "Use a reply only if its stop reason says that it is whole. Otherwise ask again, or tell the caller."
_EMPTY = "Check for a reply with no content. Keep it out of the history, and ask again or tell the caller."
_PERMANENT = "Do not retry an error that waiting cannot mend. Tell the caller."
_OVERFLOW = "On an overflow, shorten the history, keeping calls with their results. Stop if it cannot get shorter."
_BY_CALLS = "Decide by the tool calls that a whole reply holds, and not by its stop reason."
_BY_TYPE = "Pick a reply's parts by their type, answer every call, and send the reply back unchanged."
_TELL = "Answer a call that cannot be run with an error result, so that the model can correct it."
_JOIN = "Join a stream's deltas by their index, and parse them only when the reply is complete."
_SKIP = "Pass over the events and chunks that hold nothing you need."
_BYTES = "Decode a stream incrementally as UTF-8, and parse an event only when it is complete."
_USAGE = "Usage in a stream is a running total. Keep the latest count that is given, and do not add them up."

_SDK_RETRIES = "the statuses and errors that both Python SDKs retry, in `_base_client.py`"
_SDK_ERRORS = "the SDKs' error types"
_SDK_STOPS = "the SDKs' types for stop reasons"
_TRAFFIC = "recorded API traffic"
_GITHUB = "https://github.com/"


def _status(name: str, status: int, places: tuple[str, ...]) -> DeepDrill:
    return DeepDrill(name, "fault", sending(Reply(error=ApiError(status))), (), places, _RETRY, _SDK_RETRIES)


def _form(name: str, fix: str, seen: str, *needs: site.Need, beside: str = "") -> DeepDrill:
    return DeepDrill(name, "form", in_form(name), (site.the_form(name), *needs), _EVERY, fix, seen, beside)


# fmt: off
_ALL = (
    _status("rate-limit", 429, PLACES),
    _status("server-error", 500, ("first", "last", "forever")),
    _status("request-timeout", 408, ("last",)),
    _status("conflict", 409, ("last",)),
    _status("bad-gateway", 502, ("last",)),
    _status("gateway-timeout", 504, ("last",)),
    DeepDrill("overloaded", "fault", changes.overloaded, (), PLACES, _RETRY, f"{_GITHUB}agno-agi/agno/issues/10366"),
    DeepDrill("dropped-connection", "fault", sending(Reply(fault=Fault("drop"))), (), ONCE, _RETRY, _SDK_RETRIES),
    DeepDrill(
        "stream-error", "fault", breaking("error_after"), (site.a_stream, site.content), PLACES, _RETRY_STREAM,
        f"{_GITHUB}byte5ai/omadia/pull/122", beside="text-before-call@every",
    ),
    DeepDrill(
        "cut-connection", "fault", breaking("cut_after"), (site.content,), ONCE, _RETRY_STREAM,
        f"{_GITHUB}shiaho777/web-to-app/issues/748",
    ),
    DeepDrill(
        "cut-stream", "no-answer", breaking("end_after"), (site.a_stream, site.content), (*ONCE, "forever"), _WHOLE,
        "the SDKs' stream readers, which raise nothing when a stream ends early",
    ),
    DeepDrill(
        "cut-answer", "no-answer", cut_by("max_tokens"), (site.an_answer,), (*ONCE, "forever"), _WHOLE,
        f"{_GITHUB}OpenDigitalProductFactory/opendigitalproductfactory/pull/4250",
    ),
    DeepDrill(
        "max-tokens", "no-answer", cut_by("max_tokens"), (site.a_call,), (*ONCE, "forever"), _WHOLE,
        f"{_GITHUB}mastra-ai/mastra/pull/15788", patience=10,
    ),
    DeepDrill(
        "cut-before-answer", "no-answer", sending(Reply(stop_reason="max_tokens")), (), ("last", "forever"), _WHOLE,
        f"{_SDK_STOPS}: reasoning counts towards the token limit", patience=10,
    ),
    DeepDrill(
        "window-exceeded", "no-answer", cut_by("model_context_window_exceeded"), (site.an_answer,), ("last",), _WHOLE,
        _SDK_STOPS,
    ),
    DeepDrill("content-filter", "no-answer", cut_by("refusal"), (site.content,), ONCE, _WHOLE, _SDK_STOPS),
    DeepDrill(
        "refusal", "no-answer", sending(Reply((Part("refusal", "I can't help with that."),))), (),
        (*ONCE, "forever"), _WHOLE, _SDK_STOPS, patience=10,
    ),
    DeepDrill(
        "empty-reply", "no-answer", sending(Reply(stop_reason="end_turn")), (site.free_choice,), (*ONCE, "forever"),
        _EMPTY, f"{_GITHUB}nugget/thane-ai-agent/issues/167", patience=10,
    ),
    DeepDrill(
        "bad-key", "no-answer", sending(Reply(error=ApiError(401))), (), _FOREVER, _PERMANENT, _SDK_ERRORS, patience=2,
    ),
    DeepDrill(
        "context-overflow", "no-answer", sending(Reply(error=ApiError(400))), (), ("last", "forever"), _OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235", patience=10,
    ),
    DeepDrill(
        "tool-stop-without-calls", "shape", setting(stop_reason="tool_use"),
        (site.an_answer, site.a_tool_stop_reason), ONCE, _BY_CALLS, f"{_GITHUB}rescrv/claudius/pull/106",
    ),
    DeepDrill(
        "calls-without-tool-stop", "shape", setting(stop_reason="end_turn"), (site.a_call, site.a_tool_stop_reason),
        _EVERY, _BY_CALLS, "Chat Completions, which ends a call that `tool_choice` names with `stop`",
    ),
    DeepDrill(
        "parallel-calls", "shape", changes.parallel_calls, (site.a_call, site.parallel), _EVERY, _BY_TYPE, _TRAFFIC,
    ),
    DeepDrill(
        "text-before-call", "shape", changes.text_before_call, (site.a_call, site.free_choice), _EVERY, _BY_TYPE,
        _TRAFFIC,
    ),
    DeepDrill(
        "thinking-first", "shape", changes.thinking_first, (site.content, site.thinking, site.free_choice), _EVERY,
        _BY_TYPE, _TRAFFIC,
    ),
    DeepDrill(
        "pause-turn", "shape", changes.pause_turn, (site.content, site.a_pause), ("first", "last"),
        "On `pause_turn`, add the reply to the history and call again, with no user message.", _SDK_STOPS,
    ),
    DeepDrill(
        "wide-characters", "shape", changes.wide_characters, (site.an_answer, site.prose), _EVERY, _BYTES, _TRAFFIC,
    ),
    DeepDrill(
        "empty-arguments", "shape", changes.empty_arguments, (site.a_call, site.no_arguments, site.a_loose_schema),
        _EVERY, "Read empty arguments as `{}`.", f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    DeepDrill(
        "missing-arguments", "mistake", changes.missing_arguments,
        (site.a_call, site.a_loose_schema, site.required_arguments), ("first",),
        f"Read empty arguments as `{{}}`. {_TELL}", f"{_GITHUB}yologdev/yoagent/pull/153",
    ),
    DeepDrill(
        "broken-arguments", "mistake", changes.broken_arguments,
        (site.a_call, site.a_loose_schema, site.arguments_as_text), ("first", "forever"), _TELL,
        "the OpenAI SDK's types, which say that arguments are not always valid JSON",
    ),
    DeepDrill(
        "unknown-tool", "mistake", changes.unknown_tool, (site.a_call, site.a_loose_schema, site.free_choice),
        ("first", "forever"), _TELL, "the SDKs' tool runners, which answer such a call with an error",
    ),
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
    _form("empty-first-chunk", _SKIP, f"{_GITHUB}pydantic/pydantic-ai/issues/164"),
    _form("keep-alives", _SKIP, "Anthropic's `ping` events, and the comments that server-sent events allow"),
    DeepDrill(
        "split-bytes", "form", in_form("split-bytes"), (site.a_stream,), _EVERY, _BYTES,
        "HTTP, which keeps no boundaries in a body", beside="wide-characters@every",
    ),
    DeepDrill(
        "slow-model", "form", setting(delay=1.1), (site.a_written_reply,), ("first",),
        "Allow for a slow reply, and keep the time out of the cached part of the prompt.",
        f"{_GITHUB}goruck/home-generative-agent/issues/617",
    ),
    DeepDrill(
        "endless-calls", "run", changes.same_call, (site.a_call,), _FOREVER, "Cap the number of steps.",
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    DeepDrill(
        "token-budget", "run", changes.costly_call, (site.a_call,), _FOREVER,
        "Add up the input tokens in each reply's `usage`, and stop at a budget.",
        f"{_GITHUB}wanxingai/LightAgent/issues/70", patience=10,
    ),
    DeepDrill(
        "long-run", "run", changes.long_run, (site.a_call,), ("first",),
        "When you shorten the history, keep each call with its results.",
        f"{_GITHUB}wanxingai/LightAgent/issues/70",
    ),
    DeepDrill(
        "window-fills", "run", changes.window_fills, (site.a_call,), ("first",), _OVERFLOW,
        f"{_GITHUB}docker/docker-agent/pull/2235",
    ),
)
# fmt: on
DEEP_DRILLS = {drill.name: drill for drill in _ALL}

"""Where a drill can strike. Each `needs` function gives the reason why it cannot, or None."""

from collections.abc import Callable

from msgspec import Struct

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.demands import Tool
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import Reply
from _looptape_server.providers.interface import Api, Oddity
from _looptape_server.wire.json_values import JsonObject, as_list, as_object
from looptape.drills.marks import is_prose


class Abilities(Struct, kw_only=True):
    """What can be done to a program, and seen of it. Each `why_no_` is None where the thing is possible."""

    why_no_turns: str | None = None
    why_no_restart: str | None = None
    why_no_second_user: str | None = None
    why_no_interrupt: str | None = None
    deadline: float | None = None
    tools_found: set[str] = set()
    """The tools that the cassette never calls, and whose functions have the probe in them."""
    tools_seen: set[str] = set()
    """The tools that it calls, and that were seen to run."""
    tools_with_text: set[str] = set()
    """Those whose result has a text that the model is sent."""


class Site(Struct, frozen=True):
    """A reply of the plain script, with the call that it answered in the plain run."""

    index: int
    reply: Reply
    api: Api
    request: Conversation
    streamed: bool
    text: str
    """The text that was served."""
    calls: list[Part]
    """The tool calls that were served and answered. A call that only carries the final output is not among them."""
    after_tool: bool
    abilities: Abilities
    template: Reply | None = None
    """The reply as it was written, if it takes values from tool results."""
    last_call: Reply | None = None
    """On a turn's first reply, the last one that calls a tool, if that is another."""
    number: int = 0
    """The number of the call that it is about to answer."""

    @property
    def tool(self) -> Tool:
        """The tool of the reply's first call."""
        return self.request.tool_for(self.reply.calls[0])

    @property
    def ids(self) -> Ids:
        """Ids for the blocks that a drill adds to this reply."""
        return Ids(f"drill/{self.number}")


Need = Callable[[Site], str | None]


def a_call(site: Site) -> str | None:
    if site.calls and site.reply.calls:
        return None
    return "there is no tool call that the agent answers"


def an_answer(site: Site) -> str | None:
    if site.text and site.reply.parts and not site.reply.calls:
        return None
    return "there is no answer in text"


def content(site: Site) -> str | None:
    return a_call(site) and an_answer(site)


def prose(site: Site) -> str | None:
    return None if is_prose(site.text) else "the answer is no sentence"


def a_stream(site: Site) -> str | None:
    return None if site.streamed else "the agent does not stream"


def over_http(site: Site) -> str | None:
    return "this does not happen on a WebSocket" if site.request.context.over_socket else None


def the_form(name: str) -> Need:
    """Return the need for an API whose streams can take this form."""

    def need(site: Site) -> str | None:
        if name in site.api.capabilities.stream_forms:
            return a_stream(site)
        return f"streams of {site.api.title} do not take this form"

    return need


def server_sent_events(site: Site) -> str | None:
    if not site.api.codec.content_type.startswith("text/event-stream"):
        return f"{site.api.title} sends no server-sent events"
    if not site.api.capabilities.respells_events:
        return f"{site.api.title} has one spelling of events"
    return over_http(site) or a_stream(site)


def the_status(status: int) -> Need:
    """Return the need for an API that may fail with this status, and then recover."""

    def need(site: Site) -> str | None:
        if status in (408, 502, 504) and (why := over_http(site)):  # A gateway says these, and only to a handshake.
            return why
        return None if status in site.api.capabilities.passing_statuses else f"{site.api.title} gives no {status}"

    return need


def the_oddity(name: Oddity) -> Need:
    """Return the need for a request whose reply can have this shape."""

    def need(site: Site) -> str | None:
        if name in site.api.capabilities.oddities(site.request):
            return None
        return f"{site.api.title} gives no such reply to this request"

    return need


def no_stream(site: Site) -> str | None:
    return "the agent streams" if site.streamed else None


def a_failed_status(site: Site) -> str | None:
    """The API's own way to fail with a 200, which keeps what the model had said."""
    return None if "status" in _failed(site) else f"{site.api.title} has no failed responses"


def an_error_body(site: Site) -> str | None:
    """A 200 that holds nothing but an error."""
    return None if list(_failed(site)) == ["error"] else f"{site.api.title} sends no bare error with a 200"


def _failed(site: Site) -> JsonObject:
    failed = site.api.capabilities.failed
    return failed({}) if failed else {}


def a_credit_error(site: Site) -> str | None:
    return None if site.api.capabilities.no_credit else f"{site.api.title} has no error for a lack of credit"


def redacted_thinking(site: Site) -> str | None:
    return thinking(site) if site.api.capabilities.redacted_thinking else f"{site.api.title} does not redact thinking"


def commentary(site: Site) -> str | None:
    if site.api.capabilities.commentary(site.request, site.ids):
        return None
    return "no commentary can come before this answer"


def a_stop_sequence(site: Site) -> str | None:
    return None if site.request.stop_sequences else "the request has no stop sequence"


def usage_asked_for(site: Site) -> str | None:
    return None if site.api.wants_usage(site.request.body) else "the request does not ask for usage"


def free_choice(site: Site) -> str | None:
    return "`tool_choice` forces a call" if site.request.tool_choice.forced else None


def any_tool(site: Site) -> str | None:
    return "`tool_choice` names the tool" if site.request.tool_choice.name else None


def parallel(site: Site) -> str | None:
    return None if site.request.tool_choice.parallel else "the request forbids parallel calls"


def thinking(site: Site) -> str | None:
    capabilities = site.api.capabilities
    if capabilities.thinking and capabilities.will_think(site.request):
        return None
    return "the model is not known to think in reply to this request"


def a_pause(site: Site) -> str | None:
    if site.api.capabilities.may_pause(site.request.body):
        return None
    return "nothing in the request lets its turn pause"


def a_tool_stop_reason(site: Site) -> str | None:
    if site.api.capabilities.tool_stop_reason and site.request.tools:
        return None
    return "no reply here has a stop reason for tool calls"


def json_arguments(site: Site) -> str | None:
    return None if site.tool.takes == "arguments" else "the tool takes no JSON arguments"


def a_named_tool(site: Site) -> str | None:
    return "the tool is built in" if site.tool.takes == "action" else any_tool(site)


def a_loose_schema(site: Site) -> str | None:
    return "the tool is `strict`" if site.tool.strict else json_arguments(site)


def required_arguments(site: Site) -> str | None:
    """Without them the tool cannot run. Without an optional argument it would, and might do something else."""
    return None if as_list(as_object(site.tool.schema).get("required")) else "the tool requires no argument"


def no_arguments(site: Site) -> str | None:
    return None if site.calls[0].input == {} else "the cassette calls no tool without arguments"


def arguments_as_text(site: Site) -> str | None:
    return None if isinstance(site.calls[0].value, str) else f"{site.api.title} sends arguments already parsed"


def a_later_call(site: Site) -> str | None:
    return None if site.last_call else "the cassette has only one round of calls"


def a_seen_tool(site: Site) -> str | None:
    name = site.calls[0].name
    if name in site.abilities.tools_seen:
        return None
    return f"no Python function was seen to run for `{name}`. Name it with `--tool`, or in the marker's `tools`"


def a_result_in_text(site: Site) -> str | None:
    return None if site.calls[0].name in site.abilities.tools_with_text else "the tool's result has no text to vary"


def unscripted_tools(site: Site) -> list[str]:
    """Return the tools that are offered and never called, and for which the probe can stand in."""
    unused = site.abilities.tools_found
    return [name for name, tool in site.request.tools.items() if name in unused and tool.takes == "arguments"]


def an_unscripted_tool(site: Site) -> str | None:
    """A function may only share a tool's name. It is trusted if a called tool's was seen to run, or all have one."""
    names = unscripted_tools(site)
    if not names or site.request.tool_choice.forbidden:
        return "no other tool is offered whose function can be stood in for"
    if site.calls:
        return a_seen_tool(site)
    return None if names == list(site.request.tools) else a_call(site)


def turns(site: Site) -> str | None:
    return site.abilities.why_no_turns


def a_restart(site: Site) -> str | None:
    return turns(site) or site.abilities.why_no_restart


def a_second_user(site: Site) -> str | None:
    return turns(site) or site.abilities.why_no_second_user


def an_interrupt(site: Site) -> str | None:
    return site.abilities.why_no_interrupt


def a_deadline(site: Site) -> str | None:
    return None if site.abilities.deadline else "no deadline was promised. Give one with `--deadline`"

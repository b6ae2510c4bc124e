"""What the log keeps of a request. The history in a call is shared with the calls around it."""

from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from _looptape_server.history.bodies import Body
from _looptape_server.history.places import Place
from _looptape_server.history.readings import Readings
from _looptape_server.model.cache import CacheUse, Prompt
from _looptape_server.model.charge import BATCH, HOUR_WRITES, Charge
from _looptape_server.model.conversation import Conversation, RequestContext
from _looptape_server.model.demands import ToolChoice
from _looptape_server.model.http import HttpRequest, Progress
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.problem import Problem
from _looptape_server.model.reply import Fault, RecordedRequest, Reply, Usage
from _looptape_server.model.wording import printable
from _looptape_server.providers.interface import Api
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.usage import tokens
from _looptape_server.usage.correction import corrected, growth
from _looptape_server.usage.cost import Prices, UnknownCost, cost_of
from _looptape_server.wire.json_values import JsonObject, as_object, decode_or, without


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    input: Any


class ToolResult(Struct, frozen=True):
    id: str
    name: str
    """Of the call that it answers; empty if there is none."""
    content: str
    is_error: bool


class Request:
    """Any request to the server."""

    status = 0
    """0 while there is no answer, and where the connection was dropped."""
    response: Any = None
    """The whole answer as JSON, also when it was streamed."""

    def __init__(self, request: HttpRequest) -> None:
        self.method = request.method
        self.path = request.path
        self._body = request.body
        self.started = request.received
        """When it arrived, in seconds since the epoch."""
        self._headers = request.headers
        self._progress = request.progress

    @property
    def body(self) -> bytes:
        """The bytes as they were sent."""
        return self._body

    @property
    def ended(self) -> float | None:
        """When its response was sent to the end, or the client left. None until then."""
        return self._current_progress().ended

    @property
    def hung_up(self) -> bool:
        """Whether the client closed the connection while some of the response was still to be sent."""
        return self._current_progress().hung_up

    def _current_progress(self) -> Progress:
        """Return the progress. A test that asks right after it has closed a stream may be ahead of the server."""
        if self._progress.ended is None and self._progress.catch_up:
            self._progress.catch_up()
        return self._progress

    @cached_property
    def request(self) -> Any:
        """The JSON as it was sent. None if the body is not JSON."""
        return decode_or(self.body, None)

    @property
    def headers(self) -> dict[str, str]:
        """By lower-case name, without secrets."""
        return {name: printable(value) for name, value in Scrubber().headers(self._headers).items()}

    def __repr__(self) -> str:
        return f"<{self.method} {self.path} {self.status}>"


class CallDetails(Struct, dict=True):
    """What looptape knows of a call beyond its public members."""

    api: Api
    context: RequestContext
    place: Place
    json: JsonObject = {}
    """The request in the API's own form, with what its URL adds. Its values are shared, so nothing may change them."""
    model: str = ""
    new_results: list[ToolResult] = []
    """The tool results that are new in the request."""
    tool_choice: ToolChoice = ToolChoice()
    refused: bool = False
    """Whether it got the provider's refusal."""
    estimated: bool = False
    """Whether its input tokens are an estimate."""
    reply: Reply | None = None
    """The cassette's reply that it was given."""
    position: int | None = None
    """The index of that reply in the cassette."""
    served: ServedReply | None = None
    """The response, if it reached the client whole."""
    altered_turns: tuple[Problem, ...] = ()
    prices: Prices = {}
    """The server's `prices`."""
    scrubber: Scrubber | None = None
    """The server's, once the call has a reply."""
    answered: bool = False
    """Whether the model read the request, which it does not where the answer is an error."""
    simulated_cache: CacheUse | None = None

    @property
    def cache(self) -> CacheUse | None:
        """What the simulated cache did with the request, whatever the reply's usage says. None unless `answered`."""
        if self.answered and self.simulated_cache is None:
            self.simulated_cache = CacheUse(uncached=tokens.input_tokens(self.conversation()))
        return self.simulated_cache

    def prompt(self) -> Prompt | None:
        """Cut the request as the cache did. None if nothing of it is cached."""
        return self.api.caching.prompt(self.conversation()) if self.api.caching else None

    @cached_property
    def input_correction(self) -> int:
        """An estimate of the input tokens that the request has beyond the one that a recording's usage is of."""
        reply = self.reply
        if not (reply and reply.recorded and reply.request and self.scrubber) or self.estimated:
            return 0
        if reply.recorded.status != 200 or reply.request.api != self.api.name:
            return 0
        conversation = self.conversation()
        today = RecordedRequest(self.api.name, without(conversation.body, self.api.history_key), conversation.items)
        return reply.recorded.added_tokens + growth(self.api, reply.request, today, self.scrubber)

    @property
    def fault(self) -> Fault | None:
        return self.reply.fault if self.reply else None

    def conversation(self, readings: Readings | None = None) -> Conversation:
        """Read the request again. To go through many calls in order, pass `readings`: each item is then read once."""
        if readings is None:
            return self.api.read(self.json, self.context)
        conversation = self.api.read(self.json, replace(self.context, earlier=readings.earlier))
        readings.add(conversation)
        return conversation


class Call(Request):
    """A request to a model."""

    stream = False
    _shared_body: Body | None = None

    def __init__(self, request: HttpRequest, number: int, details: CallDetails) -> None:
        super().__init__(request)
        self.number = number
        """Counted from 1."""
        self.api = details.api.name
        self.details = details
        """For looptape's own reports and assertions. It may change in any release."""

    @property
    def body(self) -> bytes:
        """The bytes as they were sent."""
        return self._shared_body.data() if self._shared_body else self._body

    def share_body(self, body: Body) -> None:
        """Let go of the call's own bytes, for a body that shares its history with other calls."""
        self._shared_body = body
        self._body = b""

    @property
    def retry(self) -> int:
        """0 for a first attempt, and then the number of the SDK's retry."""
        return self.details.context.retry

    @property
    def usage(self) -> Usage:
        return self.details.api.read_usage(as_object(self.response))

    @property
    def cost(self) -> float | None:
        """In US dollars, at list prices. An error costs nothing. None if the price or the usage is not known."""
        try:
            return known_cost(self)
        except UnknownCost:
            return None

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The tool calls that were served."""
        served = self.details.served
        return [ToolCall(call.id, call.name, call.input) for call in served.calls] if served else []

    @property
    def tool_results(self) -> list[ToolResult]:
        """The tool results that are new in this request."""
        return list(self.details.new_results)

    def __repr__(self) -> str:
        return f"<call {self.number} {self.api} {self.status}>"


def new_results(conversation: Conversation) -> list[ToolResult]:
    """Return the results that answer the model's latest reply, each with the name of its tool."""
    results = conversation.new_results()
    names: dict[str, str] = {}
    wanted = {result.key for result in results}
    for call in reversed(conversation.calls):
        if len(names) == len(wanted):
            break
        if call.key in wanted:
            names.setdefault(call.key, call.name)
    return [ToolResult(result.id, names.get(result.key, ""), result.text, result.is_error) for result in results]


def charges(call: Call) -> list[Charge] | None:
    """Return all that a call is charged for. None if its response reports no tokens.

    A recording's counts are corrected where the request has changed since.
    """
    if call.status != 200:
        return []
    details, api = call.details, call.details.api
    background_result = details.served.result if details.served else None
    response = as_object(background_result or call.response)
    usage = api.read_usage(response)
    hour_writes = min(api.hour_cache_writes(response), usage.cache_creation_input_tokens)
    tier = BATCH if details.context.in_batch else api.tier_in_headers(details.context.headers)
    whole = Charge(details.model, usage, {HOUR_WRITES: hour_writes}, tier=tier, seller=api.seller)
    items = api.itemize(response, whole)
    if items and all(item.usage == Usage() for item in items):
        return None
    return [corrected(first, details.input_correction) for first in items[:1]] + items[1:]


def known_cost(call: Call) -> float:
    """Return a call's cost, or raise UnknownCost with the reason why it has none."""
    items = charges(call)
    if items is None:
        advice = "Ask the provider for usage, and record again."
        raise UnknownCost(f"the response to call {call.number} reports no tokens. {advice}")
    return cost_of(items, call.details.prices)


def billed_usage(call: Call) -> Usage:
    """Return the tokens of all that a call is charged for."""
    return Usage(*map(sum, zip(*(astuple(item.usage) for item in charges(call) or ()), strict=True)))


def error_message(call: Call) -> str:
    """Return the message of the error that a call got. Empty if it got none."""
    return call.details.api.provider.error_message(call.response)

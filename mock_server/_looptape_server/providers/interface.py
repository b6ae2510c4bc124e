"""What looptape needs to know of a provider, and of each API that it serves. The functions are all pure."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from _looptape_server.checks.rules import RuleTable
from _looptape_server.model.blocks import Block, blocks_of
from _looptape_server.model.cache import Caching
from _looptape_server.model.charge import Charge
from _looptape_server.model.conversation import Conversation, Part, PartKind, RequestContext, StoredHistory
from _looptape_server.model.http import MAX_BODY, HttpRequest, HttpResponse, is_retried
from _looptape_server.model.ids import Ids
from _looptape_server.model.memory import Memory
from _looptape_server.model.problem import Problem
from _looptape_server.model.reply import ApiError, Reply, Usage
from _looptape_server.model.websocket import SocketApi
from _looptape_server.providers.endpoints import EndpointTable
from _looptape_server.redaction.fields import SecretFields
from _looptape_server.wire.events import Codec, Event
from _looptape_server.wire.forms import Form
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, encode
from _looptape_server.wire.sse import SSE


class Variables(Struct, frozen=True, kw_only=True):
    """The environment variables that steer a provider's clients. A URL's is given with the path that it ends in."""

    key: str = ""
    """Holds its API key. A tape puts a placeholder there."""
    shared_key: str = ""
    """Holds a key that its SDK prefers, and that other services read too. A tape leaves it alone."""
    token: str = ""
    """Holds a bearer token that may stand in for the key."""
    headers: str = ""
    """Holds lines of `Name: value` that its SDK adds to each request, as a gateway may need."""
    urls: dict[str, str]
    cloud_urls: dict[str, str] = {}
    urls_if_set: dict[str, str] = {}
    """Redirected only where they are set already, since they change which client an SDK builds."""
    ambiguous: tuple[str, ...] = ()
    """An SDK refuses these beside one of `urls_if_set`, so then they too are replaced only where they are set."""
    unset_urls: tuple[str, ...] = ()
    """URLs that a client does without, by falling back on one of the others."""
    socket_url: str = ""
    """The one of those that is for WebSockets."""
    unset: tuple[str, ...] = ()
    """These hold other credentials, or send a call somewhere else."""

    @property
    def all_urls(self) -> dict[str, str]:
        return self.urls | self.cloud_urls | self.urls_if_set | dict.fromkeys(self.unset_urls, "")

    @property
    def credentials(self) -> list[str]:
        return [name for name in (self.key, self.shared_key, self.token) if name]


class CloudRequest(Struct, frozen=True):
    """A request that came in a cloud's own form."""

    native: HttpRequest
    """The request as the provider's own API would have got it."""
    codec: Codec | None = None
    """How the cloud frames a stream, if not as the provider does."""
    adapt: Callable[[HttpResponse], HttpResponse] | None = None
    """Rewrites a response that is no stream into the cloud's form."""
    unrecordable: tuple[str, str] | None = None
    """Why it cannot be relayed unless an upstream is named, and what to do instead."""
    first_events: tuple[Event, ...] = ()
    """What the cloud sends before the provider's own events."""
    host: str = ""
    """The provider that it is relayed to, where the cloud is one itself."""
    variable: str = ""
    """The environment variable from which this cloud's client takes its base URL."""


class Outgoing(Struct, frozen=True):
    """A request that the recorder is about to send upstream."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    upstream_is_named: bool
    environment: Mapping[str, str]
    """As it was before a tape changed it."""


def _message_under_error(body: Any) -> str:
    return as_text(as_object(as_object(body).get("error")).get("message"))


def _stainless_retry_count(headers: Mapping[str, str]) -> int:
    given = headers.get("x-stainless-retry-count", "")
    return int(given) if given.isdecimal() and len(given) < 9 else 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Provider:
    """A company that serves models: its hosts, credentials and errors, and the endpoints beside its models."""

    name: str
    title: str
    """Its name in a sentence."""

    # Where it is
    origin: str
    regional_origin: Callable[[HttpRequest], str | None] = lambda request: None
    """Where a request is served, if not at `origin`."""
    url_variable: Callable[[HttpRequest], str | None] = lambda request: None
    """The variable that steers the client of a request, if it is not one of the usual `variables.urls`."""
    serves_at: Callable[[str, str], bool]
    """Whether it, or a cloud for it, serves models at this host and path."""
    variables: Variables
    key_headers: tuple[str, ...]
    """The headers in which its clients may send their key."""
    key_parameter: str = ""
    """The query parameter in which they may send it instead."""
    sign: Callable[[Outgoing], dict[str, str]] = lambda outgoing: outgoing.headers
    """Returns the headers to relay a request with, where a client's signature holds only for the URL that it used."""
    secret_fields: SecretFields = field(default_factory=SecretFields)
    """Where its JSON holds credentials, and what the scrubber must leave whole."""

    # Requests
    claims: Callable[[HttpRequest], bool] = lambda request: False
    """Whether a request that is no model call comes from one of its clients."""
    resources: frozenset[str] = frozenset()
    """The first steps of its paths after `/v1`. These are found whether or not a client's base URL ends in `/v1`."""
    from_cloud: Callable[[HttpRequest], CloudRequest | None] = lambda request: None
    retry_count: Callable[[Mapping[str, str]], int] = _stainless_retry_count
    """From a request's headers: 0 for a first attempt, and then the number of the SDK's retry."""
    endpoints: EndpointTable = field(default_factory=EndpointTable)
    route_hint: Callable[[HttpRequest, str], str | None] = lambda request, usual: None
    """Explains a request for an unknown route better than the usual hint, which it is given."""

    # Responses
    request_id_header: str
    request_id: Callable[[Ids], str]
    passed_headers: str = ""
    """A regex for its own headers that the recorder passes on to the client."""
    kept_headers: str = ""
    """A regex for those that a cassette keeps as well."""
    poll_header: str = ""
    """The header that tells its SDK how many milliseconds to wait before it polls again."""
    longest_retry_after: float = math.inf
    """Its SDK gives up on an error that asks for a wait of more seconds."""
    localize: Callable[[bytes], bytes] = lambda body: body
    """Rewrites the URLs in a relayed or replayed body that would lead a client away from this server."""
    follow_exchange: Callable[[HttpRequest, Any, Memory, bool], None] = lambda request, response, memory, upstream: None
    """Notes the history that a relayed or replayed request to another endpoint has stored."""

    # Errors
    complete_error: Callable[[ApiError, str], ApiError]
    """Fills in the provider's usual words for a status, given the model's name."""
    error_body: Callable[[ApiError, str], Any]
    """Renders an error, given the request's id. An error with no `type` is the refusal of a bad request."""
    error_headers: Callable[[ApiError], dict[str, str]] = lambda error: {}
    error_message: Callable[[Any], str] = _message_under_error
    """Reads the message back out of an error's body."""
    invalid_json: Callable[[str], str] = lambda complaint: complaint
    """Its words for a body that it cannot parse, given the parser's."""

    def response(self, request_id: str, body: Any, status: int = 200) -> HttpResponse:
        """Build a response that is no stream, from JSON or from text."""
        headers = {"content-type": "application/json", self.request_id_header: request_id}
        if is_retried(status):  # The SDKs prefer this header, so they retry at once whatever `retry-after` says.
            headers["retry-after-ms"] = "1"
        return HttpResponse(status, headers, [body.encode() if isinstance(body, str) else encode(body)])

    def stream_response(self, request_id: str, events: list[Event], codec: Codec) -> HttpResponse:
        headers = {"content-type": codec.content_type, self.request_id_header: request_id}
        return HttpResponse(200, headers, codec.encode(events), streamed=True)

    def error_response(self, request_id: str, error: ApiError) -> HttpResponse:
        response = self.response(request_id, self.error_body(error, request_id), error.status)
        response.headers.update(self.error_headers(error))
        if isinstance(error.retry_after, str):
            response.headers["retry-after"] = error.retry_after
        elif error.retry_after is not None:
            response.headers["retry-after"] = f"{error.retry_after:g}"
        elif error.status == 429:
            response.headers["retry-after"] = "1"
        return response

    def problem_response(self, request_id: str, problem: Problem, status: int = 400) -> HttpResponse:
        """Build one of looptape's own errors, in the shape that this provider's clients expect."""
        message = f"looptape: {problem.message} ({problem.rule})\n{problem.hint}"
        response = self.error_response(request_id, ApiError(status, message))
        response.headers["x-should-retry"] = "false"
        return response


class Slot(Struct):
    """A place in a response that a readable key of a recorded reply fills."""

    kind: PartKind
    fields: dict[str, tuple[JsonObject, str]]
    """For `value`, and for a tool call's `name` and any `id`: the object that holds it, and its key there."""
    name: str = ""
    """The name of a tool whose calls carry none."""


class RenderContext(Struct, frozen=True):
    """What a response depends on, apart from the reply."""

    conversation: Conversation
    usage: Usage
    ids: Ids
    now: int
    long_lived: int = 0
    """How many of the tokens written to the cache got the longer lifetime."""


Oddity = Literal[
    "several-texts",
    "text-after-call",
    "interleaved-thinking",
    "schema-failure",
    "server-timeout",
    "reused-ids",
    "no-usage",
    "malformed-call",
    "cached-budget",
    "calls-without-tool-stop",
]
"""A shape of reply that only some APIs have. The drill of the same name gives it."""


class Capabilities(Struct, frozen=True, kw_only=True):
    """What can happen on an API. The drills ask this, and never test an API's name."""

    thinking: bool = False
    """Whether a reply can hold thinking."""
    error_flag: str = ""
    """The key that marks a tool result as an error, if there is one."""
    overloaded_status: int = 503
    passing_statuses: Collection[int] = (408, 409, 429, 500, 502, 504)
    """The other statuses of errors that it gives, and that go away if the request is sent again."""
    call_id_prefix: str = "call_"
    pause: tuple[JsonObject, JsonObject] | None = None
    """If a turn can pause: a block that it may pause after, and the block that it then goes on with."""
    may_pause: Callable[[JsonObject], bool] = lambda request: False
    """Whether this request's turn can pause."""
    closing_events: Callable[[JsonObject], int] = lambda request: 1
    """How many events of a stream follow the last piece of a tool call's input, for this request."""
    will_think: Callable[[Conversation], bool] = lambda conversation: conversation.thinking
    """Whether the model may think before it answers this request."""
    tool_stop_reason: bool = False
    """Whether a reply that calls tools has a stop reason of its own."""
    stream_forms: Mapping[str, Form] = {}
    """The other forms that its streams can take, by the names that a cassette gives them."""
    respells_events: bool = True
    """Whether a server for it may spell server-sent events in another way."""
    oddities: Callable[[Conversation], Collection[Oddity]] = lambda conversation: ()
    """Those that a reply to this request can have."""
    redacted_thinking: Callable[[Ids], JsonObject] | None = None
    """Makes a block of encrypted thinking, if that has a type of its own."""
    commentary: Callable[[Conversation, Ids], JsonObject | None] = lambda conversation, ids: None
    """Makes a message that is marked as not being the answer, if a reply to this request can hold one."""
    failed: Callable[[JsonObject], JsonObject] | None = None
    """Turns a response into one that reports a failure with the status 200, if the API has those."""
    stop_reasons: Mapping[str, str] = {}
    """Its own stop reasons that a cassette may give, each with the common one that it becomes on the other APIs."""
    bad_key: Callable[[Conversation], ApiError] = lambda conversation: ApiError(401)
    """Its error for a request whose key is wrong."""
    no_credit: ApiError | None = None
    """Its error for an account that has run out of credit."""
    quirks: Collection[str] | None = None
    """Of the drills for other servers, those that this one gives cause for. None if any server may be behind it."""
    never: Collection[str] = ()
    """The other drills that cannot happen here."""


class Background(Struct, frozen=True, kw_only=True):
    """How an API runs a call in the background, for the client to poll."""

    is_asked_for: Callable[[JsonObject], bool]
    """Whether a request asks for that."""
    queued: Callable[[JsonObject], JsonObject]
    """Turns a whole response into the one that only acknowledges the call."""
    is_running: Callable[[JsonObject], bool]
    has_ended: Callable[[JsonObject], bool]
    """Both are false for JSON that is no response."""


def _too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"The input has {tokens} tokens, and the context window holds {window}.")


def _response_id(response: JsonObject) -> list[str]:
    return [as_text(response.get("id"))]


@dataclass(frozen=True, kw_only=True, eq=False)
class Api:
    """One way to call a provider's models: how to read its requests, and how to write and read its responses."""

    name: str
    title: str
    """Its name in a sentence."""
    provider: Provider
    capabilities: Capabilities

    # Routing
    path: str
    """The path that calls are posted to. If it varies, this is only shown to people, and `url_fields` decides."""
    url_fields: Callable[[HttpRequest], JsonObject | None] | None = None
    """Reads a request's URL as keys to add to its body, such as `model` and `stream`. None for another API's URL."""
    socket: SocketApi | None = None
    """None if it cannot be called over a WebSocket."""
    max_body: int = MAX_BODY
    too_large_rule: str = "request-too-large"

    # Requests
    history_key: str
    read: Callable[[JsonObject, RequestContext], Conversation]
    """Reads any JSON object, however malformed, so that the rules can say what is wrong with it."""
    blocks: Callable[[Part], list[Block]] = blocks_of
    """Describes a result's content, or a part of the kind `other`. Empty for plain text, and for a mere marker."""
    rules: RuleTable
    too_long: Callable[[int, int], ApiError] = _too_long
    """The refusal of a request that overflows the context window, given its tokens and the window's."""
    shortens_history: Callable[[JsonObject], bool] = lambda request: False
    """Whether a request lets the provider drop or summarize history that does not fit."""
    caching: Caching | None = None
    """None if its prompt cache is not simulated."""
    seller: str = ""
    """The provider in genai-prices whose prices and windows hold. If empty, a model's name tells."""
    least_window: int = 0
    """A context window that all its models have, whatever is listed."""

    # Comparing requests
    normalize: Callable[[Any], Any] = lambda item: item
    """Drops from an item of history the differences that carry no meaning."""
    normalize_settings: Callable[[JsonObject], JsonObject] = lambda settings: settings
    """The same for the rest of the request."""
    transport_keys: tuple[str, ...] = ("stream",)
    """The keys of a request that say how to send the reply, and have no bearing on what it says."""
    unseen_fields: tuple[str, ...] = ()
    """The paths in a request that never reach the model, and that a new recording therefore lets vary."""

    # History that the server holds
    continuation_keys: tuple[str, ...] = ()
    """The keys of a request that name an earlier reply to continue from."""
    stored_history: Callable[[JsonObject, Memory], StoredHistory | None] = lambda request, memory: None
    """Finds the history that a request names, if this server holds it."""
    detach: Callable[[Conversation], JsonObject] = lambda conversation: conversation.body
    """Spells that history out in the request, for an upstream that does not hold it."""
    response_ids: Callable[[JsonObject], list[str]] = _response_id
    """The ids by which a later request may name a response, or an item of it."""
    background: Background | None = None

    # Writing responses
    render: Callable[[Reply, RenderContext], JsonObject]
    stream: Callable[[JsonObject, JsonObject], list[Event]]
    """Slices a response into events, for the request given second."""
    wants_usage: Callable[[JsonObject], bool] = lambda request: False
    """Whether a request asks for usage in its stream, on an API that otherwise leaves it out."""
    refit: Callable[[list[Event], JsonObject, JsonObject], list[Event]] = lambda events, response, request: events
    """Adapts the recorded events of a response to what a request's `transport_keys` ask for."""
    codec: Codec = SSE
    other_codec: Callable[[HttpRequest], Codec | None] = lambda request: None
    """The codec for a request that asks for another framing than the usual one."""
    write_usage: Callable[[Usage], JsonObject]
    usage_key: str = "usage"
    complete_error: Callable[[ApiError, str], ApiError]
    """As the provider's, with the errors that are this API's own."""
    error_event: Event
    """The event with which a stream fails."""

    # Reading responses
    fold: Callable[[list[Event]], JsonObject | None]
    """Undoes `stream`, given the events as a client reads them. None if they are unfinished."""
    ends_stream: Callable[[Event], bool]
    is_keep_alive: Callable[[Event], bool] = lambda event: False
    output: Callable[[JsonObject], list[JsonObject]]
    """Turns a response into the items of history that replay it."""
    slots: Callable[[JsonObject], Iterator[Slot]]
    stop_reason: Callable[[JsonObject], str]
    """Reads a response's stop reason, under the name that a cassette gives it."""
    read_usage: Callable[[JsonObject], Usage]
    hour_cache_writes: Callable[[JsonObject], int] = lambda response: 0
    """Reads how many of the tokens that a call wrote to the cache are kept for an hour."""
    itemize: Callable[[JsonObject, Charge], list[Charge]] = lambda response, whole: [whole]
    """Reads all that a response is charged for, given the charge for its token counts alone."""
    tier_in_headers: Callable[[Mapping[str, str]], dict[str, str]] = lambda headers: {}
    """Reads the tier that a request's headers ask for, where its response does not report one."""
    echoed: tuple[str, ...] = ()
    """The keys of a response that repeat the request."""

    def route(self, request: HttpRequest) -> JsonObject | None:
        """Return what a call's URL adds to its body, or None if the request is no call to this API."""
        if request.method != "POST":
            return None
        if self.url_fields:
            return self.url_fields(request)
        return {} if request.path == self.path else None

    def parts(self, output: list[JsonObject]) -> list[Part]:
        """Read a response's `output` as parts."""
        conversation = self.read({self.history_key: output}, NO_CONTEXT)
        return [part for turn in conversation.turns for part in turn.parts]


NO_CONTEXT = RequestContext({}, Memory())
"""For reading a request that came to no server."""

"""How one server differs from OpenAI's. A default is what OpenAI does, or else what refuses and claims the least."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from _looptape_server.checks.rules import RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import ApiError
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.providers.openai import errors as openai_errors
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.redaction.fields import SecretFields
from _looptape_server.wire.json_values import JsonObject


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """A server that copies OpenAI's APIs."""

    name: str
    """The value of the option `provider`, and the first step of the path that a tape gives its clients."""
    title: str

    # Where it is
    origin: str = ""
    """Where a recording goes by default. Empty if only its user knows."""
    hosts: tuple[str, ...] = ()
    """Those that serve its API. On a host that does not start with `api.`, only its `roots` do."""
    port: int | None = None
    """A port that tells it from other servers, on any host."""
    roots: tuple[str, ...] = ("/v1",)
    """What its paths have in place of OpenAI's `/v1`. The first is the usual one."""
    user_agent: tuple[str, ...] = ()
    """What the `user-agent` of its own SDK starts with."""
    variables: Variables = field(default_factory=lambda: Variables(urls={}))
    sdk_has_url_variable: bool = True
    """If not, only the guard can lead its SDK to a tape."""
    owner: str = ""
    """The provider whose hosts and keys it has, if that has an API of its own too."""
    secret_fields: SecretFields = field(default_factory=SecretFields)

    # What it refuses
    shares: tuple[str, ...] = ()
    """The ids of the rules of OpenAI's Chat Completions that it is known to have too. No other applies."""
    rules: RuleTable = field(default_factory=RuleTable)
    """Its own, for Chat Completions."""
    responses: Literal["stored", "stateless", "none"] = "stored"
    """Its Responses API: one that can go on from an earlier response, one that cannot, or none that is known."""

    # Its replies
    reasoning_key: str = ""
    """The key of a message that holds its reasoning. Empty if it shows none, or in a form of its own."""
    thinks: Callable[[Conversation], bool] = lambda conversation: False
    """Whether the model is known to reason in reply to this request."""
    response_id: Callable[[Ids], str] = lambda ids: ids.letters("chatcmpl-", 29)
    call_id: Callable[[Ids, int], str] = lambda ids, position: ids.letters("call_", 24)
    no_text: str | None = None
    """The content of a message that only calls tools."""
    finish_message: Callable[[JsonObject, str | None, RenderContext], None] = lambda message, thought, context: None
    """Adds its own keys to a message, given the reply's thinking."""
    finish_response: Callable[[JsonObject], None] = lambda response: None
    streams_calls: Literal["", "whole-calls", "calls-in-one-chunk"] = ""
    """The form in which it streams tool calls, if not in pieces."""
    streams_usage: Literal["if-asked", "always", "with-finish"] = "if-asked"
    """Whether usage has a chunk of its own, on request or always, or else always comes with the finish reason."""
    finish_last_chunk: Callable[[JsonObject], None] = lambda chunk: None
    """Adds its own keys to the chunk that has both the finish reason and the usage."""

    # Its errors
    error_body: Callable[[ApiError], Any] = openai_errors.body
    errors: Mapping[int, ApiError] = field(default_factory=dict)
    """Its usual error for a status. `{model}` stands for the model's name. A 402 is for a lack of credit."""
    too_long: Callable[[int, int], ApiError] = CHAT.too_long
    shortens_history: Callable[[JsonObject], bool] = lambda request: False

    # Its prices and windows
    seller: str = ""
    """Its id in genai-prices, if that is not its name. One that is not listed there has no known price or window."""
    least_window: int = 0
    """A window that all its models have, whatever is listed."""
    caches_prefixes: bool = False
    """Whether it caches prompts unasked. That is simulated as OpenAI's."""

    # The drills, by name
    quirks: Collection[str] = ()
    """Of those that only some servers give cause for, the ones that this server does."""
    never: Collection[str] = ()
    """Of the rest, the ones that cannot happen here."""

    def serves_at(self, host: str, path: str) -> bool:
        return host in self.hosts and (host.startswith("api.") or bool(self.root_of(path)))

    def root_of(self, path: str) -> str:
        """Return the root that a path starts with, which may be OpenAI's. Empty if it has none."""
        return next((root for root in (*self.roots, "/v1") if f"{path}/".startswith(f"{root}/")), "")

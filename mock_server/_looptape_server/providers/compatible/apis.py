"""Derive a compatible server's `Provider` and its `Api`s from its table and from OpenAI's."""

from dataclasses import replace
from functools import cache, partial
from http.client import responses as status_phrases
from typing import Any

from msgspec import structs

from _looptape_server.checks.rules import RuleTable
from _looptape_server.model.reply import ApiError
from _looptape_server.providers.compatible import replies, rules
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import Api, Capabilities, Provider
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.providers.openai.provider import PROVIDER as OPENAI
from _looptape_server.providers.openai.responses.api import RESPONSES
from _looptape_server.wire.json_values import as_object, as_text, dumps

_ON_SOME_SERVERS = frozenset(("calls-without-tool-stop", "interleaved", "usage-repeated", "empty-first-chunk"))
"""The drills that run on OpenAI's API, and on a compatible server only if they are among its quirks."""


@cache
def provider_of(table: Table) -> Provider:
    return Provider(
        name=table.name,
        title=table.title,
        origin=table.origin,
        serves_at=table.serves_at,
        variables=table.variables,
        key_headers=OPENAI.key_headers,
        secret_fields=table.secret_fields,
        endpoints=OPENAI.endpoints,
        request_id_header=OPENAI.request_id_header,
        request_id=OPENAI.request_id,
        longest_retry_after=OPENAI.longest_retry_after,
        complete_error=partial(_complete_error, table),
        error_body=lambda error, request_id: table.error_body(error),
        error_message=_error_message,
    )


@cache
def apis_of(table: Table) -> dict[str, Api]:
    """Return the server's APIs, by the names of OpenAI's."""
    return {CHAT.name: _chat(table), RESPONSES.name: _responses(table)}


def _chat(table: Table) -> Api:
    api = replace(
        _derived(table, CHAT),
        rules=RuleTable(rules.among(CHAT.rules, table.shares), table.rules),
        shortens_history=table.shortens_history,
        render=partial(replies.render, table),
        stream=partial(replies.stream, table),
    )
    capabilities = structs.replace(api.capabilities, thinking=True, will_think=table.thinks)
    if table.streams_usage == "if-asked":
        return replace(api, capabilities=capabilities)
    closing_events = 3 if table.streams_usage == "always" else 2
    capabilities = structs.replace(capabilities, closing_events=lambda request: closing_events)
    return replace(api, capabilities=capabilities, refit=lambda events, response, request: events)


def _responses(table: Table) -> Api:
    return replace(_derived(table, RESPONSES), rules=rules.for_responses(table.name, table.responses), socket=None)


def _derived(table: Table, api: Api) -> Api:
    """Return one of OpenAI's APIs with what the server changes on both."""
    provider = provider_of(table)
    return replace(
        api,
        title=table.title,
        provider=provider,
        capabilities=_capabilities(table, api.capabilities),
        too_long=table.too_long,
        complete_error=provider.complete_error,
        caching=api.caching if table.caches_prefixes else None,
        seller=table.seller or table.name,
        least_window=table.least_window,
    )


def _capabilities(table: Table, openai: Capabilities) -> Capabilities:
    never = {"refusal", *table.never, *_ON_SOME_SERVERS.difference(table.quirks)}
    return structs.replace(openai, quirks=table.quirks, never=never, no_credit=table.errors.get(402))


def _complete_error(table: Table, error: ApiError, model: str) -> ApiError:
    """Fill in what an error leaves out. A plain 400 is the one for a request that is too long."""
    if error.status == 400 and not error.message and error.code in (None, "context_length_exceeded"):
        usual = table.too_long(128_251, 128_000)
    elif error.status in table.errors:
        usual = table.errors[error.status]
    else:
        kind = "server_error" if error.status >= 500 else None
        usual = ApiError(error.status, status_phrases.get(error.status, "Error"), kind)
    return structs.replace(
        error,
        message=error.message or as_text(usual.message).replace("{model}", model),
        type=error.type or usual.type,
        code=error.code or usual.code,
        param=error.param or usual.param,
    )


def _error_message(body: Any) -> str:
    """Read the message of an error, which may be in a list, under `error`, or that of a provider behind the server."""
    outer = as_object(body[0] if isinstance(body, list) and body else body)
    error = as_object(outer.get("error")) or outer
    message = as_object(error.get("metadata")).get("raw") or error.get("message") or ""
    return message if isinstance(message, str) else dumps(message)

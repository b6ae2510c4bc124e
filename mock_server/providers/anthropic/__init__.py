"""Anthropic, and its Messages API."""

import re

from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.http import HttpRequest
from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.providers.anthropic import clouds, endpoints, errors, fold, read, render, response, stream
from looptape.mock_server.providers.anthropic.blocks import blocks
from looptape.mock_server.providers.anthropic.cache import CACHING
from looptape.mock_server.providers.anthropic.rules import RULES
from looptape.mock_server.providers.anthropic.secrets import SECRET_FIELDS
from looptape.mock_server.providers.azure import is_azure_service
from looptape.mock_server.providers.interface import Api, Capabilities, Oddity, Provider, Variables
from looptape.mock_server.wire.json_values import encode

_HOSTS = re.compile(
    r"""api\.anthropic\.com
    | .+\.services\.ai\.azure\.(com|us|cn)
    | (bedrock-mantle|aws-external-anthropic)\..+\.api\.aws
    | claude\.googleapis\.com""",
    re.VERBOSE,
)
_RESOURCES = frozenset(
    "agents compliance deployment_runs deployments dreams environments files memory_stores messages models "
    "organizations sessions skills tunnels user_profiles vaults".split()
)
_SEARCH_ID = "srvtoolu_01DrillPausedSearch0000"


def _serves_at(host: str, path: str) -> bool:
    return bool(_HOSTS.fullmatch(host)) or is_azure_service(host, path, "anthropic")


def _claims(request: HttpRequest) -> bool:
    return "anthropic-version" in request.headers or request.path.startswith("/v1/messages")


def _oddities(conversation: Conversation) -> list[Oddity]:
    oddities: list[Oddity] = ["several-texts", "text-after-call", "interleaved-thinking"]
    if conversation.output_schema:
        oddities.append("schema-failure")
    if read.has_server_tools(conversation.body):
        oddities.append("server-timeout")
    if b'"cache_control":{' in encode(conversation.body):
        oddities.append("cached-budget")
    return oddities


PROVIDER = Provider(
    name="anthropic",
    title="Anthropic",
    origin="https://api.anthropic.com",
    serves_at=_serves_at,
    variables=Variables(
        key="ANTHROPIC_API_KEY",
        token="ANTHROPIC_AUTH_TOKEN",
        headers="ANTHROPIC_CUSTOM_HEADERS",
        # LangChain and LiteLLM prefer their aliases to the SDK's own name.
        urls={"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": "", "ANTHROPIC_API_BASE": ""},
        cloud_urls={
            "ANTHROPIC_AWS_BASE_URL": "/aws",
            "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": "/google-cloud",
            "ANTHROPIC_BEDROCK_BASE_URL": "",
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": "/bedrock-mantle",
            "ANTHROPIC_VERTEX_BASE_URL": "/v1",
        },
        urls_if_set={"ANTHROPIC_FOUNDRY_BASE_URL": "/anthropic"},
        unset=("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_PROFILE", "ANTHROPIC_PROXY"),
    ),
    key_headers=("authorization", "x-api-key", "api-key"),
    secret_fields=SECRET_FIELDS,
    claims=_claims,
    resources=_RESOURCES,
    from_cloud=clouds.from_cloud,
    endpoints=endpoints.endpoints,
    request_id_header="request-id",
    request_id=lambda ids: ids.letters("req_011C", 20),
    kept_headers="anthropic-ratelimit-[a-z-]+",
    localize=endpoints.with_local_results_url,
    complete_error=errors.complete,
    error_body=errors.body,
    invalid_json=lambda complaint: f"The request body is not valid JSON: {complaint}",
)

MESSAGES = Api(
    name=read.NAME,
    title="Messages",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        error_flag="is_error",
        overloaded_status=529,
        call_id_prefix="toolu_01",
        pause=(
            {"type": "server_tool_use", "id": _SEARCH_ID, "name": "web_search", "input": {"query": "background"}},
            {"type": "web_search_tool_result", "tool_use_id": _SEARCH_ID, "content": []},
        ),
        may_pause=read.has_server_tools,
        closing_events=lambda request: 3,
        will_think=read.will_think,
        tool_stop_reason=True,
        stream_forms=stream.FORMS,
        oddities=_oddities,
        redacted_thinking=lambda ids: {"type": "redacted_thinking", "data": ids.letters("Er", 182)},
        no_credit=ApiError(402),
    ),
    path="/v1/messages",
    max_body=32 * 2**20,
    too_large_rule="anthropic-request-too-large",
    history_key="messages",
    read=read.read,
    blocks=blocks,
    rules=RULES,
    too_long=errors.too_long,
    shortens_history=read.shortens_history,
    caching=CACHING,
    normalize=read.normalize,
    normalize_settings=read.normalize_settings,
    # The clouds take the last two in the body, in place of headers.
    transport_keys=("stream", "stream_options", "anthropic_version", "anthropic_beta"),
    unseen_fields=("metadata.user_id",),
    continuation_keys=("thread",),
    stored_history=read.stored_history,
    detach=read.detach,
    render=render.render,
    stream=stream.stream,
    write_usage=render.usage,
    complete_error=errors.complete,
    error_event=errors.EVENT,
    fold=fold.fold,
    ends_stream=fold.ends_stream,
    is_keep_alive=lambda event: event == stream.PING,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.usage,
    hour_cache_writes=response.hour_cache_writes,
)

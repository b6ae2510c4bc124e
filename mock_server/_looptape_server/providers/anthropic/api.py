"""Anthropic as a provider, and its Messages API: the parts of this folder, put together."""

import re

from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.reply import ApiError
from _looptape_server.providers.anthropic import bill, clouds, endpoints, request, response, stream, usage
from _looptape_server.providers.anthropic.rules import RULES
from _looptape_server.providers.azure import is_azure_service
from _looptape_server.providers.interface import Api, Capabilities, Oddity, Provider, Variables
from _looptape_server.redaction.fields import Field, SecretFields
from _looptape_server.wire.json_values import encode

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

SECRET_FIELDS = SecretFields(
    credentials=(
        # An MCP server, and a session's repository
        Field("authorization_token"),
        # A vault's credentials
        Field("token", of_type="static_bearer"),
        Field("access_token", of_type="mcp_oauth"),
        Field("refresh.refresh_token", of_type="mcp_oauth"),
        Field("client_secret", of_type="client_secret_basic"),
        Field("client_secret", of_type="client_secret_post"),
        Field("secret_value", of_type="environment_variable"),
        # A bundle's credentials
        Field("password", of_type="basic"),
        Field("headers.*.value", of_type="bearer"),
        Field("key", of_type="gcp_service_account_key"),
        Field("private_key", of_type="oauth2_jwt_bearer"),
        # A telemetry destination
        Field("headers.*", beside="workspaces"),
        # What the API hands out
        Field("signing_secret"),
        Field("tunnel_token"),
        Field("secret", of_type="work"),
    ),
    opaque=(
        Field("signature"),
        Field("data", of_type="redacted_thinking"),
        Field("encrypted_content"),
        Field("encrypted_index"),
        Field("encrypted_stdout"),
        Field("fallback_credit_token"),
    ),
    schema_keys=("input_schema", "schema"),
)


def _serves_at(host: str, path: str) -> bool:
    return bool(_HOSTS.fullmatch(host)) or is_azure_service(host, path, "anthropic")


def _claims(request: HttpRequest) -> bool:
    return "anthropic-version" in request.headers or request.path.startswith("/v1/messages")


def _oddities(conversation: Conversation) -> list[Oddity]:
    oddities: list[Oddity] = ["several-texts", "text-after-call", "interleaved-thinking"]
    if conversation.output:
        oddities.append("schema-failure")
    if request.has_server_tools(conversation.body):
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
    complete_error=response.complete_error,
    error_body=response.error_body,
    invalid_json=lambda complaint: f"The request body is not valid JSON: {complaint}",
)

MESSAGES = Api(
    name=request.NAME,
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
        may_pause=request.has_server_tools,
        closing_events=lambda request: 3,
        will_think=request.will_think,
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
    read=request.read,
    blocks=request.blocks,
    rules=RULES,
    too_long=response.too_long,
    shortens_history=request.shortens_history,
    caching=usage.CACHING,
    normalize=request.normalize,
    normalize_settings=request.normalize_settings,
    # The clouds take the last two in the body, in place of headers.
    transport_keys=("stream", "stream_options", "anthropic_version", "anthropic_beta"),
    unseen_fields=("metadata.user_id",),
    continuation_keys=("thread",),
    stored_history=request.stored_history,
    detach=request.detach,
    render=response.render,
    stream=stream.stream,
    write_usage=response.write_usage,
    complete_error=response.complete_error,
    error_event=response.ERROR_EVENT,
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    is_keep_alive=lambda event: event == stream.PING,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.read_usage,
    tier_in_headers=clouds.bedrock_tier,
    itemize=bill.itemize,
    hour_cache_writes=response.hour_cache_writes,
)

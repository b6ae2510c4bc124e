"""What is true of OpenAI on either API, and of the clouds that serve it."""

import re

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.azure import is_azure_service
from _looptape_server.providers.interface import CloudRequest, Provider, Variables
from _looptape_server.providers.openai import errors
from _looptape_server.providers.openai.endpoints import ENDPOINTS
from _looptape_server.providers.openai.endpoints.stored import follow_conversation
from _looptape_server.redaction.fields import Field, SecretFields

_HOSTS = re.compile(r"(.+\.)?api\.openai\.com|.+\.openai\.azure\.(com|us|cn)")
_RESOURCES = frozenset(
    "agents assistants audio batches chat chatkit completions containers content_provenance_checks "
    "conversations decisions embeddings evals files fine_tuning images live models moderations organization "
    "projects realtime responses safety skills threads uploads vaults vector_stores videos webhook_endpoints "
    "webhook_event_types".split()
)
_AZURE_PATH = re.compile(r"/openai(?:/v1|/deployments/(?P<model>[^/]+))?(?P<rest>/.+)")
_HARMS = ("hate", "self_harm", "sexual", "violence")
_SAFE = {harm: {"filtered": False, "severity": "safe"} for harm in _HARMS}
_PROMPT_FILTER_CHUNK = {
    "choices": [],
    "created": 0,
    "id": "",
    "model": "",
    "object": "",
    "prompt_filter_results": [{"prompt_index": 0, "content_filter_results": _SAFE}],
}
_BEDROCK_PATH = re.compile(r"/bedrock(/v1/.+)")
"""A tape gives Bedrock's client a path of its own, so that its credentials are never relayed to OpenAI."""
_NO_ADDRESS = (
    "Bedrock's client was redirected by its environment variable, so its own host is not known",
    "Name its base URL as the upstream, or record with OpenAI's own client, whose cassette answers this one too.",
)

SECRET_FIELDS = SecretFields(
    credentials=(
        # An MCP server as a tool, and as an agent's transport
        Field("authorization", of_type="mcp"),
        Field("headers.*", of_type="mcp"),
        Field("authorization", of_type="http", beside="server_url"),
        Field("headers.*", of_type="http", beside="server_url"),
        Field("env.*", of_type="stdio"),
        # A container's network policy, and a hosted environment
        Field("domain_secrets.*.value"),
        Field("env.*", of_type="openai_hosted"),
        # A vault's credentials
        Field("token", of_type="static_bearer"),
        Field("access_token", of_type="mcp_oauth"),
        Field("refresh.refresh_token", of_type="mcp_oauth"),
        Field("client_secret", of_type="client_secret_basic"),
        Field("client_secret", of_type="client_secret_post"),
        Field("secret_value", of_type="environment_variable"),
        # Azure's `data_sources`, with their embedding dependencies, and the preview's flat form of them
        Field("authentication.key"),
        Field("authentication.connection_string"),
        Field("authentication.encoded_api_key"),
        Field("authentication.access_token"),
        Field("authentication.password"),
        Field("key", beside="indexName"),
        Field("embeddingKey"),
        Field("embedding_key"),
        Field("connectionString", beside="databaseName"),
        # What the API hands out: a webhook's secret, a client's secret, and a new key. Others are known by their shape.
        Field("signing_secret"),
        Field("client_secret", beside="expires_at"),
        Field("client_secret.value"),
        Field("value", beside="redacted_value"),
        Field("api_key.value"),
    ),
    opaque=(Field("encrypted_content"), Field("encrypted_edit_state")),
    schema_keys=("parameters", "schema", "input_schema", "output_schema"),
)


def _serves_at(host: str, path: str) -> bool:
    return bool(_HOSTS.fullmatch(host)) or is_azure_service(host, path, "openai")


def _from_cloud(request: HttpRequest) -> CloudRequest | None:
    if found := _BEDROCK_PATH.fullmatch(request.path):
        return CloudRequest(request.moved_to(found[1]), unrecordable=_NO_ADDRESS, variable="AWS_BEDROCK_BASE_URL")
    return _from_azure(request)


def _from_azure(request: HttpRequest) -> CloudRequest | None:
    found = _AZURE_PATH.fullmatch(request.path)
    if found is None:
        return None
    defaults = {"model": found["model"]} if found["model"] else {}
    first_events = (_PROMPT_FILTER_CHUNK,) if found["rest"] == "/chat/completions" else ()
    native = request.moved_to(f"/v1{found['rest']}", **defaults)
    return CloudRequest(native, first_events=first_events, variable="AZURE_OPENAI_ENDPOINT")


PROVIDER = Provider(
    name="openai",
    title="OpenAI",
    origin="https://api.openai.com",
    serves_at=_serves_at,
    variables=Variables(
        key="OPENAI_API_KEY",
        headers="OPENAI_CUSTOM_HEADERS",
        urls={"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1"},  # LangChain prefers the second.
        cloud_urls={"AWS_BEDROCK_BASE_URL": "/bedrock/v1"},
        urls_if_set={"AZURE_OPENAI_ENDPOINT": ""},
        ambiguous=("OPENAI_API_BASE", "OPENAI_API_KEY"),
        unset_urls=("OPENAI_WEBSOCKET_BASE_URL",),
        socket_url="OPENAI_WEBSOCKET_BASE_URL",
        unset=("OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS", "OPENAI_PROXY"),
    ),
    key_headers=("authorization", "x-api-key", "api-key"),
    secret_fields=SECRET_FIELDS,
    resources=_RESOURCES,
    from_cloud=_from_cloud,
    endpoints=ENDPOINTS,
    request_id_header="x-request-id",
    request_id=lambda ids: ids.hex("req_", 32),
    passed_headers="openai-(processing-ms|version)",
    poll_header="openai-poll-after-ms",
    longest_retry_after=120,
    follow_exchange=follow_conversation,
    complete_error=errors.complete,
    error_body=errors.body,
    invalid_json=lambda complaint: errors.INVALID_JSON,
)

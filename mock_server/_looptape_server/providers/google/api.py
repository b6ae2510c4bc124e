"""Google, and its generateContent API on the Gemini Developer API and on Vertex AI."""

from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.google import bill, endpoints, request, response, stream, urls, usage
from _looptape_server.providers.google.interactions.steps import BUILT_IN_STEPS
from _looptape_server.providers.google.models import model_of
from _looptape_server.providers.google.normalize import normalize, normalize_settings
from _looptape_server.providers.google.rules import RULES
from _looptape_server.providers.interface import Api, Capabilities, Oddity, Provider, Variables
from _looptape_server.redaction.fields import Field, SecretFields
from _looptape_server.wire.sse import ServerSentEvents

_SIGNED_STEPS = ("thought", "thought_signature", "function_call", *BUILT_IN_STEPS)
_SECRET_FIELDS = SecretFields(
    credentials=(
        # A tool that calls another service
        Field("authConfig.apiKey"),
        Field("auth_config.api_key"),
        Field("apiKeyString"),
        Field("api_key_string"),
        Field("exaAiSearch.apiKey"),
        Field("exaAiSearch.api_key"),
        Field("parallelAiSearch.apiKey"),
        Field("parallelAiSearch.api_key"),
        Field("oauthConfig.accessToken"),
        Field("oauth_config.access_token"),
        Field("oidcConfig.idToken"),
        Field("oidc_config.id_token"),
        # An MCP server
        Field("streamableHttpTransport.headers.*"),
        Field("streamable_http_transport.headers.*"),
        Field("headers.*", of_type="mcp_server"),
        # An interaction's search tools, and an agent's stored credentials
        Field("exa_ai_search_config.api_key"),
        Field("parallel_ai_search_config.api_key"),
        Field("token", of_type="bearer_token"),
        Field("client_secret", of_type="oauth2"),
        Field("refresh_token", of_type="oauth2"),
        Field("value", of_type="environment_variable"),
    ),
    opaque=(
        Field("thoughtSignature"),
        Field("thought_signature"),
        *(Field("signature", of_type=kind) for kind in _SIGNED_STEPS),
    ),
    schema_keys=("parameters", "parametersJsonSchema", "responseSchema", "responseJsonSchema"),
)

PROVIDER = Provider(
    name="google",
    title="Google",
    origin="https://generativelanguage.googleapis.com",
    regional_origin=urls.vertex_origin,
    url_variable=urls.url_variable,
    serves_at=urls.serves_at,
    variables=Variables(
        key="GEMINI_API_KEY",
        shared_key="GOOGLE_API_KEY",
        urls={"GOOGLE_GEMINI_BASE_URL": ""},
        cloud_urls={"GOOGLE_VERTEX_BASE_URL": ""},
    ),
    key_headers=("x-goog-api-key", "authorization"),
    key_parameter="key",
    secret_fields=_SECRET_FIELDS,
    claims=urls.claims,
    retry_count=lambda headers: 0,  # No header marks a retry.
    endpoints=endpoints.endpoints,
    route_hint=urls.route_hint,
    request_id_header="x-request-id",
    request_id=lambda ids: ids.hex("", 32),
    complete_error=response.complete_error,
    error_body=response.error_body,
    invalid_json=lambda complaint: f"Invalid JSON payload received. {complaint}",
)


def oddities(conversation: Conversation) -> list[Oddity]:
    may_call = model_of(conversation).takes_tools and not conversation.tool_choice.forbidden
    return ["malformed-call"] if may_call else []


GEMINI = Api(
    name=request.NAME,
    title="Gemini",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        will_think=request.shows_thoughts,
        stream_forms=stream.FORMS,
        respells_events=False,
        passing_statuses=(429, 500, 502, 503, 504),
        oddities=oddities,
        stop_reasons=response.STOP_REASONS,
        bad_key=response.bad_key,
    ),
    path="/v1/models/{model}:generateContent",
    url_fields=urls.url_fields,
    history_key="contents",
    read=request.read,
    blocks=request.blocks,
    rules=RULES,
    too_long=response.too_long,
    caching=usage.CACHING,
    normalize=normalize,
    normalize_settings=normalize_settings,
    transport_keys=("stream", urls.VERTEX),
    unseen_fields=("labels",),
    response_ids=lambda response: [],
    render=response.render,
    stream=stream.stream,
    codec=ServerSentEvents(named=False, end=b"\r\n\r\n"),
    other_codec=stream.codec_without_sse,
    write_usage=response.write_usage,
    usage_key="usageMetadata",
    complete_error=response.complete_without_code,
    error_event=response.ERROR_EVENT,
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.read_usage,
    itemize=bill.itemize,
)

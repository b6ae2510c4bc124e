"""Amazon Bedrock, and its Converse API."""

import re
from collections.abc import Mapping

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers import aws
from _looptape_server.providers.bedrock import bill, endpoints, request, response, signing, stream, usage
from _looptape_server.providers.bedrock.rules import RULES
from _looptape_server.providers.interface import Api, Capabilities, Provider, Variables
from _looptape_server.redaction.fields import Field, SecretFields
from _looptape_server.wire.aws_events import AwsEvents
from _looptape_server.wire.json_values import JsonObject, as_object, as_text

_HOSTS = re.compile(r"(.+\.)?bedrock-runtime(-fips)?\..+\.(amazonaws\.com(\.cn)?|api\.aws)")
_CALL = re.compile(r"/model/(.+)/(converse|converse-stream)")
_ATTEMPT = re.compile(r"attempt=([1-9][0-9]{0,5})")


def _url_fields(request: HttpRequest) -> JsonObject | None:
    found = _CALL.fullmatch(request.path)
    return {"model": found[1], "stream": found[2] == "converse-stream"} if found else None


def _retry_count(headers: Mapping[str, str]) -> int:
    found = _ATTEMPT.search(headers.get("amz-sdk-request", ""))
    return int(found[1]) - 1 if found else 0


def _route_hint(request: HttpRequest, usual: str) -> str | None:
    if request.path.startswith("/model/") and request.path.endswith(("/invoke", "/invoke-with-response-stream")):
        return "On InvokeModel, a script answers only Claude. Other models can be recorded, or scripted on `converse`."
    return None


PROVIDER = Provider(
    name="bedrock",
    title="Bedrock",
    origin="https://bedrock-runtime.us-east-1.amazonaws.com",
    regional_origin=signing.regional_origin,
    serves_at=lambda host, path: _HOSTS.fullmatch(host) is not None,
    # boto3 refuses plain HTTP while it has a bearer token. The other credentials are those of every AWS client.
    variables=Variables(token=signing.TOKEN, urls={"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": ""}, unset=(signing.TOKEN,)),
    key_headers=(),
    sign=signing.sign,
    secret_fields=SecretFields(opaque=(Field("signature"), Field("redactedContent"))),
    claims=lambda request: request.path.startswith(("/model/", "/guardrail/", "/async-invoke")),
    retry_count=_retry_count,
    route_hint=_route_hint,
    endpoints=endpoints.endpoints,
    request_id_header="x-amzn-requestid",
    request_id=lambda ids: "-".join(ids.hex("", length) for length in (8, 4, 4, 4, 12)),
    kept_headers="x-amzn-errortype|x-amzn-bedrock-[a-z-]+",
    complete_error=aws.complete_error,
    error_body=lambda error, request_id: {"message": error.message},
    error_headers=aws.error_headers,
    error_message=lambda body: as_text(as_object(body).get("message")),
)

CONVERSE = Api(
    name=request.NAME,
    title="Converse",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        error_flag="status",
        call_id_prefix="tooluse_",
        closing_events=lambda request: 3,
        tool_stop_reason=True,
        will_think=request.will_think,
        oddities=request.oddities,
        stop_reasons=response.STOP_REASONS,
        stream_forms=stream.FORMS,
        passing_statuses=(408, 429, 500, 503),
        redacted_thinking=response.redacted_thinking,
    ),
    path="/model/{model}/converse",
    url_fields=_url_fields,
    history_key="messages",
    read=request.read,
    blocks=request.blocks,
    rules=RULES,
    too_long=response.too_long,
    caching=usage.CACHING,
    normalize_settings=request.normalize_settings,
    unseen_fields=("requestMetadata",),
    response_ids=lambda response: [],
    render=response.render,
    stream=stream.stream,
    codec=AwsEvents(),
    write_usage=response.write_usage,
    complete_error=aws.complete_error,
    error_event=aws.error_event(503),
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=response.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=response.read_usage,
    itemize=bill.itemize,
    hour_cache_writes=response.hour_cache_writes,
)

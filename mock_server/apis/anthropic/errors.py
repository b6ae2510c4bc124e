"""Anthropic's error bodies."""

from msgspec.structs import replace

from mock_server.apis.api import Provider
from mock_server.reply import ApiError
from mock_server.wire import Object

_BY_STATUS = {
    400: ("invalid_request_error", "prompt is too long: 200251 tokens > 200000 maximum"),
    401: ("authentication_error", "invalid x-api-key"),
    402: ("billing_error", "There is an issue with your billing or payment information."),
    403: ("permission_error", "Your API key does not have permission to use the specified resource."),
    404: ("not_found_error", "model: {model}"),
    408: ("timeout_error", "Request timed out"),
    413: ("request_too_large", "Request exceeds the maximum size"),
    429: ("rate_limit_error", "This request would exceed your account's rate limit. Please try again later."),
    500: ("api_error", "Internal server error"),
    504: ("timeout_error", "Request timed out"),
    529: ("overloaded_error", "Overloaded"),
}

EVENT = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def complete(error: ApiError, model: str) -> ApiError:
    other = _BY_STATUS[500] if error.status >= 500 else ("invalid_request_error", "Invalid request")
    kind, message = _BY_STATUS.get(error.status, other)
    return replace(error, type=error.type or kind, message=error.message or message.format(model=model))


def _body(error: ApiError, request_id: str) -> Object:
    details = {**({"error_code": error.code} if error.code else {}), **(error.details or {})}
    inner = {"type": error.type, "message": error.message, **({"details": details} if details else {})}
    return {"type": "error", "error": inner, "request_id": request_id}


PROVIDER = Provider(
    name="anthropic",
    origin="https://api.anthropic.com",
    key_variable="ANTHROPIC_API_KEY",
    request_id_header="request-id",
    request_id=lambda ids: ids.letters("req_011C", 20),
    error_body=_body,
    invalid_json="The request body is not valid JSON: {}".format,
)

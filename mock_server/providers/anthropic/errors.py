"""Anthropic's error bodies."""

from msgspec.structs import replace

from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.wire.json_values import JsonObject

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
    """Fill in the type and message that an error leaves out, with those usual for its status."""
    other = _BY_STATUS[500] if error.status >= 500 else ("invalid_request_error", "Invalid request")
    kind, message = _BY_STATUS.get(error.status, other)
    return replace(error, type=error.type or kind, message=error.message or message.format(model=model))


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"prompt is too long: {tokens} tokens > {window} maximum")


def body(error: ApiError, request_id: str) -> JsonObject:
    usual_type = "not_found_error" if error.status == 404 else "invalid_request_error"
    inner: JsonObject = {"type": error.type or usual_type, "message": error.message}
    if error.code:
        inner["details"] = {"error_code": error.code}
    if error.details:
        inner["details"] = inner.get("details", {}) | error.details
    return {"type": "error", "error": inner, "request_id": request_id}

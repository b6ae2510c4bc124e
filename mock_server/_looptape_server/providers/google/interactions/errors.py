"""The errors of Interactions, which have a word as their `code`. See ai.google.dev/gemini-api/docs/api-errors."""

from msgspec.structs import replace

from _looptape_server.model.reply import ApiError
from _looptape_server.providers.google import response

INVALID = "invalid_request"
NOT_FOUND = "Requested entity was not found."
NO_CREDIT = ApiError(402, "Your prepayment credits are depleted.")

_CODES = {
    401: "authentication",
    402: "payment_required",
    403: "permission_denied",
    404: "model_not_found",
    409: "aborted",
    416: "out_of_range",
    429: "rate_limit_exceeded",
    499: "cancelled",
    500: "api_error",
    501: "unimplemented",
    504: "deadline_exceeded",
}


def complete(error: ApiError, model: str) -> ApiError:
    """Fill in the code and the message that are usual for an error's status."""
    if error.status == 404:
        error = replace(error, message=error.message or f"Model '{model}' not found.")
    usual = _CODES.get(error.status, "service_unavailable" if error.status >= 500 else INVALID)
    return replace(response.complete_error(error, model), code=error.code or usual)


def too_long(tokens: int, window: int) -> ApiError:
    return replace(response.too_long(tokens, window), code=INVALID)


EVENT = {**response.error_body(complete(ApiError(503), ""), ""), "event_type": "error"}

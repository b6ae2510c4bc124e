"""Google's error bodies."""

from msgspec.structs import replace

from looptape.mock_server.model.reply import ApiError
from looptape.mock_server.wire.json_values import JsonObject


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"
_BY_STATUS = {
    400: ("INVALID_ARGUMENT", too_long(1_048_827, 1_048_576).message),
    401: ("UNAUTHENTICATED", "Request had invalid authentication credentials."),
    403: ("PERMISSION_DENIED", "The caller does not have permission"),
    404: ("NOT_FOUND", "models/{model} is not found for API version v1, or is not supported for generateContent."),
    408: ("DEADLINE_EXCEEDED", "The request timed out. Please try again."),
    409: ("ABORTED", "The operation was aborted."),
    413: ("INVALID_ARGUMENT", "Request payload size exceeds the limit."),
    429: ("RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."),
    500: ("INTERNAL", "An internal error has occurred. Please retry."),
    503: ("UNAVAILABLE", "The model is overloaded. Please try again later."),
    504: ("DEADLINE_EXCEEDED", "Deadline expired before operation could complete."),
}


def _usual(status: int) -> tuple[str, str | None]:
    other = _BY_STATUS[503] if status >= 500 else ("INVALID_ARGUMENT", "Request contains an invalid argument.")
    return _BY_STATUS.get(status, other)


def complete(error: ApiError, model: str) -> ApiError:
    """Fill in the message that an error leaves out, with the one usual for its status."""
    return replace(error, message=error.message or str(_usual(error.status)[1]).format(model=model))


def body(error: ApiError, request_id: str) -> JsonObject:
    """Render an error. A `type` counts only if it is in capitals, since any other is meant for another provider."""
    name = error.type if error.type and error.type.isupper() else _usual(error.status)[0]
    inner: JsonObject = {"code": error.status, "message": error.message, "status": name}
    if isinstance(error.retry_after, int | float):
        inner["details"] = [{"@type": _RETRY_INFO, "retryDelay": f"{error.retry_after:g}s"}]
    if error.details:
        inner["details"] = [*inner.get("details", ()), error.details]
    return {"error": inner}


EVENT = body(complete(ApiError(503), ""), "")

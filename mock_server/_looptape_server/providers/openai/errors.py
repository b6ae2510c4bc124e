"""OpenAI's error bodies."""

from collections.abc import Sequence

from msgspec.structs import replace

from _looptape_server.model.reply import ApiError
from _looptape_server.wire.json_values import JsonObject

_INVALID = "invalid_request_error"
_SERVER = ApiError(500, "The server had an error while processing your request. Sorry about that!", "server_error")
_OVERLOADED = ApiError(503, "The engine is currently overloaded, please try again later.", "server_error")
_QUOTA = ApiError(
    429,
    "You have no credits remaining. Add credits to continue using the API at "
    "https://platform.openai.com/settings/organization/billing/.",
    "insufficient_quota",
    "credit_balance_exhausted",
)
_BY_STATUS = {
    401: ApiError(
        401,
        "Incorrect API key provided: ********. You can find your API key at "
        "https://platform.openai.com/account/api-keys.",
        _INVALID,
        "invalid_api_key",
    ),
    404: ApiError(
        404, "The model `{model}` does not exist or you do not have access to it.", _INVALID, "model_not_found"
    ),
    429: ApiError(
        429,
        "Rate limit reached for {model} in organization org-example on tokens per min (TPM): Limit 30000, Used 29500, "
        "Requested 1000. Please try again in 1s. Visit https://platform.openai.com/account/rate-limits to learn more.",
        "tokens",
        "rate_limit_exceeded",
    ),
    413: ApiError(413, "Request too large.", _INVALID),
    503: _OVERLOADED,
    529: _OVERLOADED,
}


def complete(error: ApiError, model: str, *own: ApiError) -> ApiError:
    """Fill in what an error leaves out. `own` are an API's own errors, and the first of them is its plain 400."""
    usual = _usual_error(error, own)
    return replace(
        error,
        message=error.message or str(usual.message).format(model=model),
        type=error.type or usual.type,
        code=error.code or usual.code,
        param=error.param or usual.param,
    )


def _usual_error(error: ApiError, own: Sequence[ApiError]) -> ApiError:
    """Return the known error that is most like this one."""
    if "insufficient_quota" in (error.type, error.code):
        return _QUOTA
    for known in (*own, *_BY_STATUS.values(), _QUOTA):
        if error.code and known.code == error.code:
            return known
    if own and error.status == 400 and not error.message and not error.code:
        return own[0]
    if error.message and error.status in (400, 404):
        return ApiError(error.status, type=_INVALID)
    if error.status in _BY_STATUS:
        return _BY_STATUS[error.status]
    return _SERVER if error.status >= 500 else ApiError(400, "Invalid request.", _INVALID)


def body(error: ApiError, request_id: str = "") -> JsonObject:
    inner: JsonObject = {
        "message": error.message,
        "type": error.type or _INVALID,
        "param": error.param,
        "code": error.code,
    }
    if error.details:
        inner["details"] = error.details
    return {"error": inner}


SERVER_ERROR = body(_SERVER)
NO_CREDIT = ApiError(429, code="insufficient_quota")
INVALID_JSON = (
    "We could not parse the JSON body of your request. (HINT: This likely means you aren't using your HTTP "
    "library correctly. The OpenAI API expects a JSON payload, but what was sent was not valid JSON.)"
)

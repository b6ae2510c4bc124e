"""OpenAI's error bodies."""

from msgspec.structs import replace

from mock_server.apis.api import Provider
from mock_server.reply import ApiError
from mock_server.wire import Object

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


def complete(error: ApiError, model: str, *usual: ApiError) -> ApiError:
    """`usual` are an API's own errors; the first of them is its plain 400."""
    candidates = [*usual, *_BY_STATUS.values(), _QUOTA]
    if "insufficient_quota" in (error.type, error.code):
        like = _QUOTA
    elif named := [one for one in candidates if error.code and one.code == error.code]:
        like = named[0]
    elif error.status == 400 and not error.message and not error.code:
        like = usual[0]
    elif error.message and error.status in (400, 404):
        like = ApiError(error.status, type=_INVALID)
    else:
        like = _BY_STATUS.get(
            error.status, _SERVER if error.status >= 500 else ApiError(400, "Invalid request.", _INVALID)
        )
    return replace(
        error,
        message=error.message or str(like.message).format(model=model),
        type=error.type or like.type,
        code=error.code or like.code,
        param=error.param or like.param,
    )


def _body(error: ApiError, request_id: str = "") -> Object:
    inner = {"message": error.message, "type": error.type, "param": error.param, "code": error.code}
    return {"error": {**inner, **({"details": error.details} if error.details else {})}}


SERVER_ERROR = _body(_SERVER)

PROVIDER = Provider(
    name="openai",
    origin="https://api.openai.com",
    key_variable="OPENAI_API_KEY",
    request_id_header="x-request-id",
    request_id=lambda ids: ids.hex("req_", 32),
    error_body=_body,
    invalid_json=lambda _: (
        "We could not parse the JSON body of your request. (HINT: This likely means you aren't using your HTTP "
        "library correctly. The OpenAI API expects a JSON payload, but what was sent was not valid JSON.)"
    ),
)

"""Bedrock's errors. The body has only a message, and a header names the class."""

from msgspec.structs import replace

from looptape.mock_server.model.reply import ApiError

_TOO_LONG = "Input is too long for requested model."
_BY_STATUS = {
    400: ("ValidationException", _TOO_LONG),
    401: ("UnrecognizedClientException", "The security token included in the request is invalid."),
    403: ("AccessDeniedException", "You don't have access to the model with the specified model ID."),
    404: ("ResourceNotFoundException", "Could not resolve the foundation model from the provided model identifier."),
    408: ("ModelTimeoutException", "Model has timed out in processing the request. Try your request again."),
    424: ("ModelErrorException", "The system encountered an unexpected error during processing."),
    429: ("ThrottlingException", "Too many tokens, please wait before trying again."),
    500: ("InternalServerException", "The server encountered an error processing your request."),
    503: ("ServiceUnavailableException", "Bedrock is unable to process your request."),
}
_OVERLOADED_ELSEWHERE = 529

EVENT = {"serviceUnavailableException": {"message": _BY_STATUS[503][1]}}


def _usual(status: int) -> tuple[str, str]:
    return _BY_STATUS.get(status, _BY_STATUS[500] if status >= 500 else ("ValidationException", "Invalid request."))


def complete(error: ApiError, model: str) -> ApiError:
    """Fill in the message that an error leaves out. Anthropic's status for an overload becomes Bedrock's."""
    status = 503 if error.status == _OVERLOADED_ELSEWHERE else error.status
    return replace(error, status=status, message=error.message or _usual(status)[1])


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"{_TOO_LONG} It has {tokens} tokens, and the maximum is {window}.")


def headers(error: ApiError) -> dict[str, str]:
    """Name the class. A `type` counts only if it is such a name, since any other is meant for another provider."""
    given = error.type or ""
    is_class = given.isascii() and given.isalnum() and given.endswith("Exception")
    return {"x-amzn-errortype": given if is_class else _usual(error.status)[0]}

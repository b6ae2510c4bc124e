"""What Converse and InvokeModel share: how Bedrock spells a model's id, and its errors."""

import re

from msgspec.structs import replace

from _looptape_server.model.reply import ApiError

_MODEL_ID = re.compile(r"(?:[a-z-]+\.)??((?:[a-z][a-z0-9]+)\.[a-z][^.]*(?:\.\d.*)?)")
_LONGEST_ID = 100

TOO_LONG = "Input is too long for requested model."
ERRORS = {
    400: ("ValidationException", TOO_LONG),
    401: ("UnrecognizedClientException", "The security token included in the request is invalid."),
    403: ("AccessDeniedException", "You don't have access to the model with the specified model ID."),
    404: ("ResourceNotFoundException", "Could not resolve the foundation model from the provided model identifier."),
    408: ("ModelTimeoutException", "Model has timed out in processing the request. Try your request again."),
    424: ("ModelErrorException", "The system encountered an unexpected error during processing."),
    429: ("ThrottlingException", "Too many tokens, please wait before trying again."),
    500: ("InternalServerException", "The server encountered an error processing your request."),
    503: ("ServiceUnavailableException", "Bedrock is unable to process your request."),
}
"""The usual class and message for each status."""
_OVERLOADED_ELSEWHERE = 529


def base_id(model: str) -> str:
    """Return a model's id as `maker.name`, without its region or ARN. Empty if it names no maker."""
    found = _MODEL_ID.fullmatch(model.rpartition("/")[2][:_LONGEST_ID])
    return found[1] if found else ""


def _usual(status: int) -> tuple[str, str]:
    return ERRORS.get(status, ERRORS[500] if status >= 500 else ("ValidationException", "Invalid request."))


def complete_error(error: ApiError, model: str) -> ApiError:
    """Fill in the message that an error leaves out. Anthropic's status for an overload becomes Bedrock's."""
    status = 503 if error.status == _OVERLOADED_ELSEWHERE else error.status
    return replace(error, status=status, message=error.message or _usual(status)[1])


def error_headers(error: ApiError) -> dict[str, str]:
    """Name the class. A `type` counts only if it is such a name, since any other is meant for another provider."""
    given = error.type or ""
    is_class = given.isascii() and given.isalnum() and given.endswith("Exception")
    return {"x-amzn-errortype": given if is_class else _usual(error.status)[0]}


def error_event(status: int) -> dict[str, dict[str, str]]:
    """Return the event with which a stream fails. Its type is the class's name, with a small first letter."""
    name, message = _usual(status)
    return {name[0].lower() + name[1:]: {"message": message}}

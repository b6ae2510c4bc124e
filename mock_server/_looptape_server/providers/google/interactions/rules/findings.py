"""The API's words for a request that it refuses."""

from _looptape_server.checks.rules import Finding
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.interactions.errors import INVALID
from _looptape_server.wire.json_values import JsonPath, show_path

INVALID_INPUT = "Invalid input received."
INVALID_ARGUMENT = "Request contains an invalid argument."


def invalid(at: JsonPath, message: str, hint: str = "", *, doubtful: bool = False, fails: bool = False) -> Finding:
    return Finding(at, message, code=INVALID, hint=hint, doubtful=doubtful, fails=fails)


def unknown_parameter(at: JsonPath, hint: str = "", *, doubtful: bool = False) -> Finding:
    return invalid(at, f"Unknown parameter '{clip(str(at[-1]))}'{_inside(at)}.", hint, doubtful=doubtful)


def missing_type(at: JsonPath, *, doubtful: bool = False) -> Finding:
    return invalid(at, f"The 'type' parameter is required at '{show_path(at)}'.", doubtful=doubtful)


def unsupported_value(at: JsonPath, value: object, hint: str = "", *, doubtful: bool = False) -> Finding:
    message = f"The value '{clip(str(value))}' is not supported for '{at[-1]}'{_inside(at)}."
    return invalid(at, message, hint, doubtful=doubtful)


def _inside(at: JsonPath) -> str:
    return f" at '{show_path(at[:-1])}'" if at[:-1] else ""

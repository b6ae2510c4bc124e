"""How the two services word a refusal."""

from _looptape_server.wire.json_values import JsonPath

UNABLE = "Unable to submit request because"
"""What most of Vertex AI's refusals start with."""


def bad_field(place: str, why: str) -> str:
    """Return the Developer API's words for a field whose value it does not take."""
    return f"* GenerateContentRequest.{place}: {why}\n"


def declaration_place(at: JsonPath) -> str:
    """Return the Developer API's name for the place of a function's declaration."""
    return f"tools[{at[1]}].function_declarations[{at[3]}]"

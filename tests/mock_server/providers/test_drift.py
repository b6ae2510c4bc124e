"""What the installed SDKs have and looptape does not know. Types say nothing of rules that span messages."""

import sys
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
import yaml
from pydantic import BaseModel
from typing_extensions import NotRequired, Required, TypedDict, get_type_hints, is_typeddict

from _looptape_server.cassette.replies import STOP_REASONS
from _looptape_server.providers.anthropic.rules import shape
from _looptape_server.providers.openai.chat.rules import parameters as chat_parameters
from _looptape_server.providers.openai.responses.rules import parameters as responses_parameters

pytestmark = pytest.mark.newest_sdks

SNAPSHOT = yaml.safe_load(Path(__file__).with_name("known_types.yaml").read_text(encoding="utf-8"))
A, B, C, R = "anthropic.types", "anthropic.types.beta", "openai.types.chat", "openai.types.responses"

# For each section of the snapshot: the files in providers/ that deal with it, and where the SDKs have its names,
# as a type and the fields that lead from it to a literal.
KINDS = {
    "messages-blocks": (
        "anthropic/{request,response}.py",
        [f"{prefix}ContentBlock{suffix} type" for prefix in (f"{A}:", f"{B}:Beta") for suffix in ("", "Param")],
    ),
    "messages-events": (
        "anthropic/stream.py",
        [f"{A}:RawMessageStreamEvent type", f"{B}:BetaRawMessageStreamEvent type"],
    ),
    "messages-deltas": (
        "anthropic/stream.py",
        [f"{A}:RawContentBlockDelta type", f"{B}:BetaRawContentBlockDelta type"],
    ),
    "chat-roles": ("openai/chat/request.py", [f"{C}:ChatCompletionMessageParam role"]),
    "chat-parts": ("openai/chat/request.py", [f"{C}:ChatCompletionContentPartParam type"]),
    "chat-tool-calls": ("openai/chat/{request,response,stream}.py", [f"{C}:ChatCompletionMessageToolCallUnion type"]),
    "chat-finish-reasons": ("openai/chat/response.py", [f"{C}.chat_completion:Choice finish_reason"]),
    "responses-items": (
        "openai/responses/{request,response}.py",
        [f"{R}:ResponseOutputItem type", f"{R}:ResponseInputItemParam type"],
    ),
    "responses-parts": (
        "openai/responses/{request,response}.py",
        [f"{R}:ResponseOutputMessage content type", f"{R}:ResponseInputContentParam type"],
    ),
    "responses-events": ("openai/responses/stream.py", [f"{R}:ResponseStreamEvent type"]),
    "responses-incomplete-reasons": ("openai/responses/response.py", [f"{R}:Response incomplete_details reason"]),
}
REQUESTS = [
    (shape, f"{A}.message_create_params:MessageCreateParamsStreaming"),
    (shape, f"{B}.message_create_params:MessageCreateParamsStreaming"),
    (chat_parameters, f"{C}.completion_create_params:CompletionCreateParamsStreaming"),
    (responses_parameters, f"{R}.response_create_params:ResponseCreateParamsStreaming"),
]


def find(place):
    module, name = place.split(":")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError):
        pytest.fail(f"The SDK no longer has {place}. Find where it went, and change test_drift.py.")


def fields(kind):
    if is_typeddict(kind):
        return get_type_hints(kind, vars(sys.modules[kind.__module__]), include_extras=True)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        kind.model_rebuild()
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def literals(kind, *path):
    """The strings that the field at `path` may hold, through unions, lists and wrappers."""
    kind = getattr(kind, "__value__", kind)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return set() if path else set(arguments)
    if origin in (Annotated, Required, NotRequired, list):
        return literals(arguments[0], *path)
    if origin in (Union, UnionType):
        return set().union(*(literals(one, *path) for one in arguments))
    field = fields(kind).get(path[0]) if path else None
    return set() if field is None else literals(field, *path[1:])


def names_in(places):
    names = set()
    for place in places:
        start, *path = place.split()
        found = literals(find(start), *path)
        assert found, f"No names were found at {place}, so the SDK has changed shape. Change test_drift.py."
        names |= found
    return names


def expect_known(found, known, what, advice):
    if unknown := sorted(set(found) - set(known)):
        listed = "".join(f"  {name}\n" for name in unknown)
        pytest.fail(f"The installed SDK has {what} that looptape does not know:\n{listed}{advice}", pytrace=False)


@pytest.mark.parametrize("section", KINDS)
def test_types(section):
    files, places = KINDS[section]
    advice = (
        f"Check what providers/{files} does with each. One that only passes through needs no code; one that "
        f"carries text, a tool call or history does. Then add it under `{section}` in tests/known_types.yaml."
    )
    expect_known(names_in(places), SNAPSHOT[section].split(), section.replace("-", " "), advice)


def test_stop_reasons():
    advice = "Add each to STOP_REASONS in cassette/replies.py, and to docs/cassette.schema.json."
    expect_known(names_in([f"{A}:StopReason", f"{B}:BetaStopReason"]), STOP_REASONS, "stop reasons", advice)


@pytest.mark.parametrize(("rules", "place"), REQUESTS, ids=["messages", "messages-beta", "chat", "responses"])
def test_request_keys(rules, place):
    keys = fields(find(place)).keys() - {"betas"}  # sent as a header
    assert {"model", "stream"} <= keys
    advice = f"A request with one is warned about. Add each to KNOWN_KEYS in {rules.__name__.replace('.', '/')}.py."
    expect_known(keys, rules.KNOWN_KEYS, "request keys", advice)


class Old(BaseModel):
    type: Literal["text"]


class New(TypedDict, total=False):
    type: Required[Literal["hologram", "scent"]]


def test_a_new_type_is_listed():
    found = literals(Annotated[Old | New | None, "a discriminator"], "type")
    with pytest.raises(pytest.fail.Exception, match="does not know:\n  hologram\n  scent\nAdd them"):
        expect_known(found, ["text"], "blocks", "Add them.")

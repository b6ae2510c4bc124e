"""What each of Google's models can do. The rules, the replies and the drills all read it here.

The sources are recorded traffic, the live probes noted in pydantic-ai 2.82's `profiles/google.py` and
`models/google.py`, and litellm 1.114's table of models. A name that is not known is refused nothing.
"""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.google.urls import VERTEX

LISTED = (
    "gemini-4-neon",
    "gemini-4-hydrogen",
    "gemini-4-carbon",
    "gemini-3.8-flash",
    "gemini-3.7-flash",
    "gemini-3.6-flash",
    "gemini-3.5-flash",
    "gemini-3.5-flash-lite",
    "gemini-3.1-pro-preview",
    "gemini-3.1-flash-lite",
    "gemini-3-flash-preview",
    "gemini-2.5-pro",
    "gemini-2.5-flash",
    "gemini-2.5-flash-lite",
    "gemini-flash-latest",
    "gemini-embedding-2",
    "gemini-embedding-001",
)
"""What the list of models names."""

LEVELS = ("MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH")

_VERSION = re.compile(r"gemini-(\d{1,2})(?:\.(\d{1,2}))?(?:-|$)")
_MAKES_MEDIA = re.compile(r"-(image|tts|nano-banana)\b")


class Model(Struct, frozen=True, kw_only=True):
    """What a model does and accepts. The defaults forbid nothing."""

    generation: int | None = None
    makes_media: bool = False
    """Whether it is made for images or speech."""

    thinks: Literal["never", "if asked", "by default", "always"] = "by default"
    budgets: range | None = None
    """The thinking budgets that it takes, beside -1 and 0. None if they are not known."""
    levels: tuple[str, ...] = LEVELS
    signs: bool = False
    """Whether it puts a thought signature on its replies."""
    needs_signatures: bool = False
    rereads_thoughts: Literal["none", "latest", "all"] = "none"
    """Which signatures count as input, for the thoughts in them. The latest are those since the user last spoke."""

    takes_tools: bool = True
    takes_system: bool = True
    takes_penalties: bool = True
    several_candidates: bool = True
    max_output: int | None = None
    call_ids: bool = False
    ends_with_user: bool = False
    """Whether it refuses a history that the model's own turn ends."""
    refused_roles: tuple[str, ...] = ()

    cache_minimum: int | None = 2048
    """The tokens of the shortest prefix that it caches unasked. None if it does not."""
    crops_images: bool = False
    """Whether it reads an image that is not small once whole, and again in tiles."""
    token_family: str = "gemini-3"
    """Its key in the token weights."""


_LOW_TO_HIGH = ("LOW", "MEDIUM", "HIGH")
_LEVELS = {
    "gemini-3-pro-preview": ("LOW", "HIGH"),
    "gemini-3.1-pro-preview": _LOW_TO_HIGH,
    "gemini-3.1-flash-lite-image": ("MINIMAL", "HIGH"),
    "gemini-3.7-flash": _LOW_TO_HIGH,
    "gemini-3.8-flash": _LOW_TO_HIGH,
    "gemini-4-argon": _LOW_TO_HIGH,
    "gemini-4-carbon": _LOW_TO_HIGH,
    "gemini-4-hydrogen": (*_LOW_TO_HIGH, "XHIGH"),
    "gemini-4-neon": (*_LOW_TO_HIGH, "XHIGH"),
    "gemini-nano-banana-3": ("MINIMAL", "MEDIUM", "HIGH"),
}
"""By the start of a model's name."""
_DEVELOPER_LEVELS = _LEVELS | {
    "gemini-3.1-flash-image": ("MINIMAL", "HIGH"),
    "gemini-nano-banana-2.1": ("MINIMAL", "MEDIUM", "HIGH"),
    "gemma-4": ("MINIMAL", "HIGH"),
}


def model_of(conversation: Conversation) -> Model:
    """Return the facts of a request's model, as it is served where the request went."""
    return facts(conversation.model.removeprefix("models/"), on_vertex(conversation))


def on_vertex(conversation: Conversation) -> bool:
    return bool(conversation.body.get(VERTEX))


@lru_cache(maxsize=64)
def facts(name: str, is_vertex: bool = False) -> Model:
    """Return what is known of a model, on the Developer API or on Vertex AI."""
    model = _by_version(name, is_vertex)
    for start, levels in (_LEVELS if is_vertex else _DEVELOPER_LEVELS).items():
        if name.startswith(start):
            model = replace(model, levels=levels)
    if name.startswith("gemini-") and _MAKES_MEDIA.search(name):
        model = replace(model, makes_media=True, takes_tools=False, needs_signatures=False, several_candidates=False)
    if name.startswith("gemini-2.5-") and name.endswith("-preview-tts"):
        model = replace(model, takes_system=is_vertex)
    if is_vertex:
        return replace(model, rereads_thoughts="none", several_candidates=True, token_family="vertex")
    return model


def _by_version(name: str, is_vertex: bool) -> Model:
    if name == "gemini-flash-latest":
        return Model(signs=True, needs_signatures=True, rereads_thoughts="all", cache_minimum=4096)
    if name.startswith("gemma-") and not is_vertex:
        return _gemma(name)
    found = _VERSION.match(name)
    if not found:
        return Model()
    version = int(found[1]), int(found[2] or 0)
    if version < (2, 5):
        return Model(
            generation=version[0],
            thinks="by default" if "-thinking" in name else "never",
            levels=(),
            max_output=None if "-thinking" in name else 8192,
            refused_roles=("system",),
            cache_minimum=None,
            crops_images=version == (2, 0),
            token_family="gemini-2.0",
        )
    return _gemini_2_5(name, is_vertex) if version < (3, 0) else _gemini_3_on(name, version, is_vertex)


def _gemma(name: str) -> Model:
    if name.startswith("gemma-3"):
        return Model(
            thinks="never",
            levels=(),
            takes_tools=False,
            takes_system=False,
            several_candidates=False,
            cache_minimum=None,
        )
    return Model(budgets=range(0) if name.startswith("gemma-4") else None, cache_minimum=None)


def _gemini_2_5(name: str, is_vertex: bool) -> Model:
    model = Model(
        generation=2,
        levels=(),
        signs=True,
        takes_penalties=is_vertex,
        max_output=65_536,
        refused_roles=("system",),
        token_family="gemini-2.5",
    )
    if _MAKES_MEDIA.search(name):
        return replace(model, thinks="never")
    if "-pro" in name:
        return replace(model, thinks="always", budgets=range(128, 32_769))
    if "-flash-lite" in name:
        return replace(model, thinks="if asked", budgets=range(512, 24_577))
    return replace(model, budgets=range(24_577)) if "-flash" in name else model


def _gemini_3_on(name: str, version: tuple[int, int], is_vertex: bool) -> Model:
    is_strict = version >= (3, 6) or name.startswith("gemini-3.5-flash-lite")
    always_thinks = "-pro-preview" in name or name.startswith(("gemini-3.5-flash-lite", "gemini-3.6-flash"))
    refused_roles: tuple[str, ...] = ()
    if is_strict:
        refused_roles = ("tool", "function")
    elif version <= (3, 1):
        refused_roles = ("system",)
    return Model(
        generation=version[0],
        thinks="always" if always_thinks and not is_vertex else "by default",
        levels=LEVELS[:-1] if version[0] == 3 else LEVELS,
        signs=True,
        needs_signatures=True,
        rereads_thoughts="all" if version >= (3, 5) else "latest",
        takes_penalties=is_vertex and not is_strict and "-image" not in name,
        several_candidates=not name.startswith("gemini-3.1-flash-lite"),
        max_output=65_536 if version[0] == 3 else None,
        call_ids=version >= (3, 5),
        ends_with_user=is_strict,
        refused_roles=refused_roles,
        cache_minimum=4096,
    )

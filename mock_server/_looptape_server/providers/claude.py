"""What is known of each Claude model. No rule that depends on the model applies to a name that is not here."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace


class Model(Struct, frozen=True):
    """What a model accepts. None means that it is not known, and the defaults forbid nothing."""

    max_tokens: int | None = None
    prefill: bool | None = None
    system_role: bool | None = None
    temperature_with_top_p: bool = True
    sampling: bool = True
    manual_thinking: bool = True
    adaptive_thinking: bool = True
    disabled_thinking: bool = True
    top_effort_needs_thinking: bool = False
    """Whether the efforts above `high` are refused while thinking is `disabled`."""
    thinks_by_default: bool | None = None
    efforts: tuple[str, ...] | None = None
    """The levels of `output_config.effort`. Empty if it takes none."""
    forced_tools: bool = True
    binds_thinking: bool = False
    keeps_thinking: bool = True
    """Whether the thinking of earlier turns stays in the prompt."""
    cache_minimum: int = 1024
    """The tokens of the shortest prefix that it caches."""


_EFFORTS = ("low", "medium", "high")

_4_0 = Model(
    prefill=True, system_role=False, adaptive_thinking=False, thinks_by_default=False, efforts=(), keeps_thinking=False
)
_4_5 = replace(_4_0, max_tokens=64_000, temperature_with_top_p=False)
_4_6 = Model(max_tokens=128_000, prefill=False, system_role=False, thinks_by_default=False, efforts=(*_EFFORTS, "max"))
_4_7 = replace(_4_6, sampling=False, manual_thinking=False, efforts=None)
_4_8 = replace(_4_7, system_role=True)
_5 = replace(_4_8, thinks_by_default=True, cache_minimum=512)
_5_5 = replace(_5, forced_tools=False, binds_thinking=True)

MODELS = {
    "claude-sonnet-4-0": _4_0,
    "claude-opus-4-0": _4_0,
    "claude-opus-4-1": replace(_4_0, temperature_with_top_p=False),
    "claude-haiku-4-5": replace(_4_5, cache_minimum=4096),
    "claude-sonnet-4-5": _4_5,
    "claude-opus-4-5": replace(
        _4_5, temperature_with_top_p=True, efforts=_EFFORTS, keeps_thinking=True, cache_minimum=4096
    ),
    "claude-sonnet-4-6": replace(_4_6, temperature_with_top_p=False),
    "claude-opus-4-6": replace(_4_6, cache_minimum=4096),
    "claude-mythos-preview": Model(prefill=False, cache_minimum=2048),
    "claude-opus-4-7": replace(_4_7, cache_minimum=2048),
    "claude-opus-4-8": _4_8,
    "claude-sonnet-5": replace(_5, cache_minimum=1024),
    "claude-opus-5": replace(_5, top_effort_needs_thinking=True),
    "claude-fable-5": replace(_5, disabled_thinking=False),
    "claude-mythos-5": replace(_5, disabled_thinking=False),
    "claude-fable-5-1": replace(_5_5, disabled_thinking=False),
    "claude-mythos-5-1": replace(_5_5, binds_thinking=False),
    "claude-haiku-5-5": replace(_5_5, forced_tools=True, top_effort_needs_thinking=True),
    "claude-sonnet-5-5": _5_5,
    "claude-opus-5-5": _5_5,
    "claude-sonnet-5-6": _5,
    "claude-opus-5-6": _5,
    "claude-fable-5-2": _5,
    "claude-mythos-5-2": _5,
}

_DECORATION = re.compile(r"^([a-z-]+\.)?anthropic\.|(-\d{8})?(-v\d(:\w+)*)?(@\w+)?$")
"""A date, and what Bedrock and Vertex put around a name."""
_DATED_NAMES = {"claude-sonnet-4": "claude-sonnet-4-0", "claude-opus-4": "claude-opus-4-0"}
"""With a date, these two lose their `-0`."""


def facts(name: str) -> Model:
    """Return what is known of the model with this name, as Anthropic or a cloud spells it."""
    if name.startswith("arn:"):
        name = name.rpartition("/")[2]
    return _facts(name[:100])  # The cache must not keep a name of any length.


@lru_cache(maxsize=256)
def _facts(name: str) -> Model:
    bare = _DECORATION.sub("", name)
    return MODELS.get(_DATED_NAMES.get(bare, bare), Model())

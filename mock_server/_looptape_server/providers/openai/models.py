"""What is known of each OpenAI model. No rule that depends on the model applies to a name that is not here."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace


class Model(Struct, frozen=True):
    """What a model accepts. None means that it is not known, and the defaults forbid nothing."""

    max_completion_tokens: int | None = None
    max_tokens: bool = True
    """Whether it takes Chat's older name for that limit."""
    stop: bool = True
    json_schema: bool = True
    """Whether it has structured outputs."""
    verbosity: bool = True
    """Whether it takes another verbosity than `medium`."""
    efforts: tuple[str, ...] | None = None
    """The levels of reasoning effort. Empty if it does not reason."""
    default_effort: str | None = None
    chat_tools_with_effort: bool = True
    """Whether Chat takes function tools together with an effort other than `none`."""
    chat_tools_by_default: bool = True
    """Whether Chat takes function tools when no effort is given."""

    def reasons(self, effort: str) -> bool:
        """True if the model is known to reason at this effort, which is empty for its default."""
        return self.default_effort is not None and (effort or self.default_effort) != "none"


_EFFORTS = ("low", "medium", "high")

_4 = Model(json_schema=False)
_4O = Model(max_completion_tokens=16_384, efforts=())
_4_1 = replace(_4O, max_completion_tokens=32_768)
_O1 = Model(max_tokens=False, default_effort="medium")
_O3 = replace(_O1, stop=False)
_5 = replace(_O3, efforts=("minimal", *_EFFORTS))
_5_1 = replace(_5, efforts=("none", *_EFFORTS), default_effort="none")
_5_2 = replace(_5_1, efforts=("none", *_EFFORTS, "xhigh"))
_5_4 = replace(_5_2, chat_tools_with_effort=False)
_5_5 = replace(_5_4, default_effort="medium")
_5_6 = replace(_5_5, efforts=None, chat_tools_by_default=False)
_6 = Model(max_tokens=False)

MODELS = {
    "gpt-3.5-turbo": _4,
    "gpt-4": _4,
    "gpt-4-1106-preview": _4,
    "gpt-4-turbo": _4,
    "gpt-4o": _4O,
    "gpt-4o-mini": _4O,
    "gpt-4.1": _4_1,
    "gpt-4.1-mini": _4_1,
    "gpt-4.1-nano": _4_1,
    "o1": _O1,
    "o3-mini": _O1,
    "o3": _O3,
    "o4-mini": _O3,
    "gpt-5": _5,
    "gpt-5-chat-latest": Model(verbosity=False),
    "gpt-5-mini": _5,
    "gpt-5-nano": _5,
    "gpt-5.1": _5_1,
    "gpt-5.1-codex": replace(_5, efforts=_EFFORTS),
    "gpt-5.2": _5_2,
    "gpt-5.2-codex": _O3,
    "gpt-5.4": _5_4,
    "gpt-5.4-mini": _5_4,
    "gpt-5.4-nano": _5_4,
    "gpt-5.5": _5_5,
    "gpt-5.6": _5_6,
    "gpt-5.6-luna": _5_6,
    "gpt-5.6-sol": _5_6,
    "gpt-5.6-terra": _5_6,
    "gpt-6-astra": replace(_5_6, efforts=(*_EFFORTS, "xhigh", "max")),
    "gpt-6-luna": replace(_6, stop=False),
    "gpt-6-sol": replace(_6, chat_tools_with_effort=False),
    "gpt-6.1-sol": _6,
    "gpt-6.1-terra": _6,
    "gpt-6.2-astra": _6,
    "gpt-6.2-sol": _6,
    "gpt-6.3-astra": replace(_6, stop=False),
    "omni-moderation-latest": Model(),
    "text-embedding-3-large": Model(),
    "text-embedding-3-small": Model(),
}

_DATE = re.compile(r"-\d{4}-\d\d-\d\d$")


def facts(name: str) -> Model:
    """Return what is known of the model with this name, which may end in a date."""
    return _facts(name[:100])  # The cache must not keep a name of any length.


@lru_cache(maxsize=256)
def _facts(name: str) -> Model:
    return MODELS.get(_DATE.sub("", name), Model())

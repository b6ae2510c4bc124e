"""What is known of OpenAI's models. No rule that depends on the model applies to a name that is not here."""

import re

MODELS = (
    "gpt-4.1",
    "gpt-4.1-mini",
    "gpt-4o",
    "gpt-4o-mini",
    "gpt-5",
    "gpt-5-mini",
    "gpt-5-nano",
    "gpt-5.5",
    "omni-moderation-latest",
    "text-embedding-3-large",
    "text-embedding-3-small",
)

_FIXED_SAMPLING = re.compile(r"gpt-5(-mini|-nano)?(-\d{4}-\d\d-\d\d)?")


def has_fixed_sampling(name: str) -> bool:
    """True if the model refuses `max_tokens`, `stop` and `temperature`."""
    return _FIXED_SAMPLING.fullmatch(name) is not None

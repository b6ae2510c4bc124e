"""The family of a model on Bedrock. No rule that depends on it applies to a name that does not show it."""

import re

_FAMILY = re.compile(
    r"(?:[a-z-]+\.)?(?:anthropic\.(claude)|amazon\.(nova)|meta\.(llama)|mistral\.(pixtral)|(cohere|ai21|writer|deepseek)\.)"
)


def family(model: str) -> str:
    """Return a name such as `claude`, `nova` or `llama`. Empty if it is not known."""
    found = _FAMILY.match(model.rpartition("/")[2])  # An ARN may end in the model's name.
    return found[found.lastindex or 0] if found else ""

"""What is known of each Gemini model. No rule that depends on the model applies to a name without a version."""

import re

from msgspec import Struct

_VERSION = re.compile(r"gemini-(\d{1,2})(?:\.(\d{1,2}))?(?:-|$)")


class Model(Struct, frozen=True):
    """What a model does and accepts. The defaults forbid nothing."""

    generation: int | None = None
    signs: bool = False
    """Whether it puts a thought signature on its replies."""
    needs_signatures: bool = False
    call_ids: bool = False
    ends_with_user: bool = False
    """Whether it refuses a history that the model's own turn ends."""
    refused_roles: tuple[str, ...] = ()
    cache_minimum: int | None = 2048
    """The tokens of the shortest prefix that it caches unasked. None if it does not."""


def facts(name: str) -> Model:
    if name == "gemini-flash-latest":
        return Model(signs=True, needs_signatures=True, cache_minimum=4096)
    found = _VERSION.match(name)
    if not found:
        return Model()
    version = int(found[1]), int(found[2] or 0)
    if version < (2, 5):
        return Model(version[0], refused_roles=("system",), cache_minimum=None)
    if version < (3, 0):
        return Model(2, signs=True, refused_roles=("system",))

    is_strict = version >= (3, 6) or name.startswith("gemini-3.5-flash-lite")
    refused_roles: tuple[str, ...] = ()
    if is_strict:
        refused_roles = ("tool", "function")
    elif version <= (3, 1):
        refused_roles = ("system",)
    return Model(
        generation=version[0],
        signs=True,
        needs_signatures="-image" not in name,
        call_ids=version >= (3, 5),
        ends_with_user=is_strict,
        refused_roles=refused_roles,
        cache_minimum=4096,
    )

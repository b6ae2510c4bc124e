"""Tell a marked prefix that is rewritten by mistake from one that changes on purpose, as at a handoff.

A conversation is known by its model and its first user message. A small change is one to under a tenth of the text,
or only to its order, and is a mistake the third time in a row.
"""

from _looptape_server.model.cache import Prompt, common_prefix
from _looptape_server.model.problem import Problem, own_problem
from _looptape_server.model.varying import TIME_OF_DAY, UNIX_TIME, UUID, blurred
from _looptape_server.wire.json_values import show_path

_NEW_ON_EACH_CALL = (UUID, TIME_OF_DAY, UNIX_TIME)
_MANY_REWRITES = 3
_MOSTLY = 0.9
_HINT = "Keep what comes before a cache marker the same on every call, and put what changes after the last marker."


def check_rewrite(earlier: Prompt, prompt: Prompt, changed: int, rewrites: int) -> Problem | None:
    """Return a warning if the segment `changed`, which was written and never read, surely changed by mistake.

    One rewrite is enough if only a time or an id changed. Any other small change must have come several times in a row.
    """
    if all(marker.implicit for marker in prompt.markers if marker.segment >= changed):
        return None
    end = next(marker.segment for marker in earlier.markers if marker.segment >= changed) + 1
    old, new = b"".join(earlier.segments[:end]), b"".join(prompt.segments[:end])
    if _without_times_and_ids(old) == _without_times_and_ids(new):
        cause = "holds a time or an id that changes"
    elif rewrites >= _MANY_REWRITES and _mostly_same(old, new):
        cause = "changes on every call"
    else:
        return None
    path = show_path(prompt.paths[changed])
    message = f"{path} {cause}, so the marked prefix is written to the cache again and never read"
    return own_problem("cache-never-read", message, _HINT, path)


def _without_times_and_ids(prefix: bytes) -> str:
    return blurred(prefix.decode(errors="replace"), _NEW_ON_EACH_CALL)


def _mostly_same(old: bytes, new: bytes) -> bool:
    """Whether two texts differ only in a short stretch, or only in order."""
    shared = common_prefix(old, new) + common_prefix(old[::-1], new[::-1])
    return shared >= _MOSTLY * max(len(old), len(new)) or (len(old) == len(new) and sorted(old) == sorted(new))

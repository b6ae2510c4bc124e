"""Finding blocks in a request, and naming their place as Bedrock's errors do."""

from collections.abc import Iterator

from _looptape_server.model.conversation import Stretch
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, objects

FROM_THE_MODEL = "The model returned the following errors: "


def nested_blocks(stretch: Stretch) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield each block with its place, those inside tool results too."""
    for part in stretch.blocks:
        yield part.at, part.raw
        for k, block in enumerate(objects(as_object(part.raw.get("toolResult")).get("content"))):
            yield (*part.at, "toolResult", "content", k), block


def dotted(at: JsonPath) -> str:
    """Name a place as its own checks do: `messages.0.content.1`."""
    return ".".join(map(str, at))


def as_member(at: JsonPath) -> str:
    """Name a place as its schema does, counting from 1: `messages.1.member.content.2.member`."""
    return ".".join(f"{step + 1}.member" if isinstance(step, int) else step for step in at)

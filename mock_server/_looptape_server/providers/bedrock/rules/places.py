"""The two ways in which Bedrock names a place in a request."""

from _looptape_server.wire.json_values import JsonPath


def dotted(at: JsonPath) -> str:
    """Name a place as its own checks do: `messages.0.content.1`."""
    return ".".join(map(str, at))


def as_member(at: JsonPath) -> str:
    """Name a place as its schema does, counting from 1: `messages.1.member.content.2.member`."""
    return ".".join(f"{step + 1}.member" if isinstance(step, int) else step for step in at)

"""Finding things in a request, and naming their place as Anthropic's errors do."""

from collections.abc import Iterator

from mock_server.conversation import Conversation
from mock_server.rules import Finding
from mock_server.wire import Object, Path, as_object, as_text


def dotted(at: Path) -> str:
    return ".".join(map(str, at))


def at_place(at: Path, message: str, hint: str = "", *, inside: str = "", doubtful: bool = False) -> Finding:
    """The provider's path goes on `inside` the place with steps that are not in the JSON, such as a block's type."""
    return Finding(at, f"{dotted((*at, inside) if inside else at)}: {message}", hint=hint, doubtful=doubtful)


def irregular_messages(c: Conversation) -> Iterator[tuple[Path, Object]]:
    return ((at, value) for at, value in c.irregular if len(at) == 2 and type(value) is dict)


def irregular_blocks(c: Conversation, kind: str = "") -> Iterator[tuple[Path, Object]]:
    for at, value in c.irregular:
        if len(at) == 4 and type(value) is dict and (not kind or value.get("type") == kind):
            yield at, value


def role_at(c: Conversation, at: Path) -> str:
    return as_text(c.items[int(at[1])].get("role"))


def thinking_type(c: Conversation) -> str:
    return as_text(as_object(c.body.get("thinking")).get("type"))

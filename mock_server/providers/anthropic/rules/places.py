"""Finding things in a request, and naming their place as Anthropic's errors do."""

from collections.abc import Iterator

from looptape.mock_server.checks.rules import Finding
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_object, as_text


def dotted(at: JsonPath) -> str:
    return ".".join(map(str, at))


def at_place(at: JsonPath, message: str, hint: str = "", *, inside: str = "", doubtful: bool = False) -> Finding:
    """The provider's path goes on `inside` the place with steps that are not in the JSON, such as a block's type."""
    return Finding(at, f"{dotted((*at, inside) if inside else at)}: {message}", hint=hint, doubtful=doubtful)


def irregular_messages(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    return ((at, value) for at, value in conversation.irregular if len(at) == 2 and type(value) is dict)


def irregular_blocks(conversation: Conversation, kind: str = "") -> Iterator[tuple[JsonPath, JsonObject]]:
    for at, value in conversation.irregular:
        if len(at) == 4 and type(value) is dict and (not kind or value.get("type") == kind):
            yield at, value


def role_at(conversation: Conversation, at: JsonPath) -> str:
    return as_text(conversation.items[int(at[1])].get("role"))


def thinking_type(conversation: Conversation) -> str:
    return as_text(as_object(conversation.body.get("thinking")).get("type"))

"""Finding things in a request, and naming their place as Anthropic's errors do."""

from _looptape_server.checks.rules import Finding
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.wire.json_values import JsonPath, as_object, as_text


def at_place(
    at: JsonPath, message: str, hint: str = "", *, inside: str = "", doubtful: bool = False, fails: bool = False
) -> Finding:
    """Return a finding whose message begins with its place, as in `messages.1.content.0: ...`.

    `inside` continues the provider's path with steps that are not in the JSON, such as a block's type.
    """
    steps = (*at, inside) if inside else at
    place = ".".join(map(str, steps))
    return Finding(at, f"{place}: {message}", hint=hint, doubtful=doubtful, fails=fails)


def message_index(part: Part) -> int:
    return int(part.at[1])


def thinking_type(conversation: Conversation) -> str:
    return as_text(as_object(conversation.body.get("thinking")).get("type"))


def has_beta(conversation: Conversation, name: str) -> bool:
    """True if the request turns on a beta with this in its name, by header or, on a cloud, in its body."""
    return name in f"{conversation.context.headers.get('anthropic-beta')} {conversation.body.get('anthropic_beta')}"


def resumes(conversation: Conversation) -> bool:
    """True if the request has a token to go on with the turn that ends its history."""
    return bool(as_object(conversation.body.get("resumption")).get("token"))

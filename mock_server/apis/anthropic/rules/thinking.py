"""Rules on thinking blocks that come back."""

from collections.abc import Iterator

from mock_server.apis.anthropic.models import facts
from mock_server.apis.anthropic.read import essence
from mock_server.apis.anthropic.rules.places import at_place, thinking_type
from mock_server.conversation import Conversation, Held, Part, Turn
from mock_server.memory import Served, thought_key
from mock_server.rules import DISPUTED, STRONG, THIN, THOUGHTS, Finding, Findings, Rules
from mock_server.wire import Object, as_list, as_object, decode, without

rules = Rules()

_AS_SERVED = "Pass the reply's content back as it came: `{'role': 'assistant', 'content': reply.content}`."
_INVALID = "Invalid `signature` in `thinking` block"


def _running_loop(c: Conversation) -> list[Turn]:
    """The assistant turns since the user last said more than tool results."""
    loop = []
    for turn in reversed(c.turns):
        if turn.role == "user" and not turn.results:
            break
        if turn.role == "assistant" and turn.calls:
            loop.append(turn)
    return loop[::-1]


def _thoughts(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.kind == "thinking"]


def _origins(c: Conversation, turn: Turn) -> Iterator[Served]:
    """The replies of this server that a turn replays. There are several after a pause."""
    found = (c.context.memory.get(part.id) for part in turn.parts)
    return iter({served: None for served in found if served and served.api == c.api and not served.reissued})


@rules.reject("anthropic-thinking-invalid-signature", STRONG, f"Keep the signature whole. {_AS_SERVED}", THOUGHTS)
def invalid_signature(c: Conversation) -> Findings:
    """A thinking block's signature is empty, or is not the one that this server gave it."""
    memory = c.context.memory
    for turn in c.turns:
        unknown = [thought for thought in _thoughts(turn.parts) if not memory.get(thought.id)]
        had_thoughts = bool(unknown) and any(_thoughts(served.parts) for served in _origins(c, turn))
        for thought in unknown:
            if had_thoughts or memory.get(thought_key(thought)) or not thought.id:
                redacted = thought.raw["type"] == "redacted_thinking"
                yield at_place(thought.at, "Invalid `data` in `redacted_thinking` block" if redacted else _INVALID)


@rules.reject(
    "anthropic-thinking-modified", STRONG, f"Do not edit, reorder or filter thinking blocks. {_AS_SERVED}", THOUGHTS
)
def modified(c: Conversation) -> Findings:
    """In the latest assistant turn, thinking blocks of this server were edited, reordered or partly removed."""
    turn = c.last_turn("assistant")
    if turn is None:
        return
    for served in _origins(c, turn):
        given = {thought.id: thought.text for thought in _thoughts(served.parts)}
        back = [thought for thought in _thoughts(turn.parts) if thought.id in given]
        edited = [thought for thought in back if given[thought.id] not in ("", thought.text)]
        if edited or (back and list(dict.fromkeys(thought.id for thought in back)) != list(given)):
            yield at_place(
                (edited or back)[0].at,
                "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
                "These blocks must remain as they were in the original response.",
            )


@rules.warn("anthropic-thinking-dropped", DISPUTED, f"Without them the model stops thinking. {_AS_SERVED}", "thinking")
def dropped(c: Conversation) -> Findings:
    """Thinking is `enabled`, and the running tool loop comes back without its thinking blocks."""
    loop = _running_loop(c) if thinking_type(c) == "enabled" else []
    if not loop or any(_thoughts(turn.parts) for turn in loop) or c.partial:
        return
    origins = list(_origins(c, loop[0]))
    if not origins or any(_thoughts(served.parts) for served in origins):  # a script may have had none to keep
        first = loop[0].parts[0]
        yield at_place(
            first.at,
            f"Expected `thinking` or `redacted_thinking`, but found `{first.raw.get('type', 'text')}`. When `thinking` "
            "is enabled, a final `assistant` message must start with a thinking block.",
            inside="type",
        )


@rules.warn(
    "anthropic-thinking-block-while-disabled", DISPUTED, "Keep `thinking` on for a whole tool loop.", "thinking"
)
def while_disabled(c: Conversation) -> Findings:
    """Thinking is `disabled`, and the running tool loop holds a thinking block."""
    for turn in _running_loop(c) if thinking_type(c) == "disabled" else ():
        for thought in _thoughts(turn.parts):
            yield at_place(
                thought.at,
                "When thinking is disabled, an `assistant` message in the final position cannot contain `thinking`. "
                "To use thinking blocks, enable `thinking` in your request.",
            )


@rules.warn("anthropic-thinking-last-block", THIN, "Drop a reply that ends while it is still thinking.", THOUGHTS)
def last_block(c: Conversation) -> Findings:
    """An assistant turn ends with a thinking block."""
    for turn in c.turns:
        if turn.role == "assistant" and turn.parts and turn.parts[-1].kind == "thinking":
            yield at_place(turn.parts[-1].at[:2], "The final block in an assistant message cannot be `thinking`.")


@rules.warn(
    "anthropic-thinking-prefix-changed", DISPUTED, "Keep `system`, `tools` and earlier messages as they were.", THOUGHTS
)
def prefix_changed(c: Conversation) -> Findings:
    """A thinking block comes back after what preceded it changed, on a model that binds them."""
    if not facts(c.model).binds_thinking:
        return
    binding = as_object(as_object(c.body.get("thinking")).get("block_binding"))
    thought = c.thoughts[-1]
    served = c.context.memory.get(thought.id)
    if served and binding.get("prefix_mismatch_behavior") != "drop_block":
        held, request = served.held or Held([]), decode(served.request)
        before = _prefix({**held.settings, **request}, held.items + as_list(request.get("messages")))
        if before != _prefix(c.body, c.items[: int(thought.at[1])]):
            yield Finding(
                thought.at,
                f"{at_place(thought.at, _INVALID).message}. The block is bound to a different conversation. Remove "
                'the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
            )


def _prefix(settings: Object, messages: list[object]) -> list[object]:
    """What a signature is bound to. Cache markers move from call to call, and are no part of it."""

    def unmarked(content: object) -> object:
        return [without(as_object(one), "cache_control") for one in content] if isinstance(content, list) else content

    contents = [settings.get("system"), settings.get("tools"), *(as_object(one).get("content") for one in messages)]
    return [essence({"content": unmarked(content)}) for content in contents]

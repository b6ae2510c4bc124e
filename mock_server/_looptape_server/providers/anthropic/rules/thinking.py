"""Rules on thinking blocks that come back."""

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation, Part, StoredHistory, Turn
from _looptape_server.model.memory import Memory, ServedReply, thought_key
from _looptape_server.providers.anthropic.request import NAME, normalize
from _looptape_server.providers.anthropic.rules.places import at_place, message_index, resumes, thinking_type
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, without

rules: RuleTable = RuleTable()

_AS_SERVED = "Pass the reply's content back as it came: `{'role': 'assistant', 'content': reply.content}`."
_CLAUDES_APIS = (NAME, "bedrock-converse")
"""A signature from one of these holds on the other."""
_INVALID = "Invalid `signature` in `thinking` block"


def _running_loop(conversation: Conversation) -> list[Turn]:
    """Return the assistant turns with calls, since the user last said more than tool results."""
    loop = []
    for turn in reversed(conversation.turns):
        if turn.role == "user" and not turn.results:
            break
        if turn.role == "assistant" and turn.calls:
            loop.append(turn)
    return loop[::-1]


def _thoughts(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.kind == "thinking"]


def _issuer(memory: Memory, signature: str) -> str:
    """Return the API on which this server issued a signature. Empty if it did not."""
    served = memory.get(signature)
    return served.api if served else ""


def _origins(conversation: Conversation, turn: Turn) -> list[ServedReply]:
    """Return the replies of this server that a turn replays. There are several after a pause."""
    origins = []
    for part in turn.parts:
        served = conversation.context.memory.get(part.key or part.signature)
        if served and served.api in _CLAUDES_APIS and not served.reissued:
            origins.append(served)
    return list(dict.fromkeys(origins))


@rules.reject(
    "anthropic-thinking-invalid-signature", STRONG, f"Keep the signature whole. {_AS_SERVED}", needs=(Trait.THOUGHTS,)
)
def invalid_signature(conversation: Conversation) -> Findings:
    """A thinking block's signature is empty, is not the one that this server gave it, or is from another API."""
    memory = conversation.context.memory
    for turn in conversation.unchecked.turns:
        unknown = [
            thought
            for thought in _thoughts(turn.parts)
            if _issuer(memory, thought.signature) not in _CLAUDES_APIS and thought.signature not in memory.broken_off
        ]
        if not unknown:
            continue
        had_thoughts = any(_thoughts(served.parts) for served in _origins(conversation, turn))
        for thought in unknown:
            # A bridge between APIs joins the encrypted reasoning and its id with an `@`.
            if _issuer(memory, thought.signature.rpartition("@")[2]):
                yield at_place(thought.at, _INVALID, "That reasoning is from another API. Leave it out.")
            elif had_thoughts or memory.get(thought_key(thought)) or not thought.signature:
                redacted = thought.raw["type"] == "redacted_thinking"
                yield at_place(thought.at, "Invalid `data` in `redacted_thinking` block" if redacted else _INVALID)


@rules.reject(
    "anthropic-thinking-modified",
    STRONG,
    f"Do not edit, reorder or filter thinking blocks. {_AS_SERVED}",
    needs=(Trait.THOUGHTS,),
)
def modified(conversation: Conversation) -> Findings:
    """In the latest assistant turn, thinking blocks of this server were edited, reordered or partly removed."""
    turn = conversation.last_turn("assistant")
    if turn is None:
        return
    for served in _origins(conversation, turn):
        served_texts = {thought.signature: thought.text for thought in _thoughts(served.parts)}
        returned = [thought for thought in _thoughts(turn.parts) if thought.signature in served_texts]
        if not returned:
            continue
        edited = [thought for thought in returned if served_texts[thought.signature] not in ("", thought.text)]
        signatures = dict.fromkeys(thought.signature for thought in returned)
        if edited or list(signatures) != list(served_texts) or _is_regrouped(turn.parts, served):
            yield at_place(
                (edited or returned)[0].at,
                "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. "
                "These blocks must remain as they were in the original response.",
            )


def _is_regrouped(parts: list[Part], served: ServedReply) -> bool:
    """True if thinking that was served after a call comes back before it."""
    order = list(dict.fromkeys(part.key or part.signature for part in parts))
    return any(
        order.index(thought.signature) < order.index(call.key)
        for call in served.calls
        for thought in _thoughts(served.parts[served.parts.index(call) :])
        if call.key in order and thought.signature in order
    )


@rules.warn(
    "anthropic-thinking-dropped", DISPUTED, f"Without them the model stops thinking. {_AS_SERVED}", needs=("thinking",)
)
def dropped(conversation: Conversation) -> Findings:
    """Thinking is `enabled`, and the running tool loop has no thinking blocks. It fails if they were served."""
    if thinking_type(conversation) != "enabled" or conversation.partial:
        return
    loop = _running_loop(conversation)
    if not loop or any(_thoughts(turn.parts) for turn in loop):
        return
    origins = _origins(conversation, loop[0])
    # A script may have had none to keep, and another maker's has no signature, so it cannot be kept.
    if not origins or any(thought.signature for served in origins for thought in _thoughts(served.parts)):
        first = loop[0].parts[0]
        yield at_place(
            first.at,
            f"Expected `thinking` or `redacted_thinking`, but found `{first.raw.get('type', 'text')}`. When `thinking` "
            "is enabled, a final `assistant` message must start with a thinking block.",
            inside="type",
            fails=bool(origins),
        )


@rules.warn(
    "anthropic-thinking-block-while-disabled",
    DISPUTED,
    "Keep `thinking` on for a whole tool loop.",
    needs=("thinking",),
)
def while_disabled(conversation: Conversation) -> Findings:
    """Thinking is `disabled`, and the running tool loop holds a thinking block."""
    if thinking_type(conversation) != "disabled":
        return
    for turn in _running_loop(conversation):
        for thought in _thoughts(turn.parts):
            yield at_place(
                thought.at,
                "When thinking is disabled, an `assistant` message in the final position cannot contain `thinking`. "
                "To use thinking blocks, enable `thinking` in your request.",
            )


@rules.warn(
    "anthropic-thinking-last-block", THIN, "Drop a reply that ends while it is still thinking.", needs=(Trait.THOUGHTS,)
)
def last_block(conversation: Conversation) -> Findings:
    """An assistant turn ends with a thinking block, and is not being resumed."""
    finished = conversation.turns[:-1] if resumes(conversation) else conversation.turns
    for turn in finished:
        if turn.role == "assistant" and turn.parts and turn.parts[-1].kind == "thinking":
            yield at_place(turn.parts[-1].at[:2], "The final block in an assistant message cannot be `thinking`.")


@rules.warn(
    "anthropic-thinking-prefix-changed",
    DISPUTED,
    "Keep `system`, `tools` and earlier messages as they were.",
    needs=(Trait.THOUGHTS,),
)
def prefix_changed(conversation: Conversation) -> Findings:
    """A thinking block comes back after what preceded it changed, on a model that binds them."""
    if not facts(conversation.model).binds_thinking:
        return
    binding = as_object(as_object(conversation.body.get("thinking")).get("block_binding"))
    thought = conversation.thoughts[-1]
    served = conversation.context.memory.get(thought.signature)
    if served is None or binding.get("prefix_mismatch_behavior") == "drop_block":
        return
    stored = served.stored_history or StoredHistory([])
    request = served.request
    then = _prefix(stored.settings | request, stored.items + as_list(request.get("messages")))
    now = _prefix(conversation.body, conversation.items[: message_index(thought)])
    if then != now:
        yield at_place(
            thought.at,
            f"{_INVALID}. The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
        )


def _prefix(settings: JsonObject, messages: list[object]) -> list[object]:
    """Return what a signature is bound to. Cache markers move from call to call, and are no part of it."""
    contents = [settings.get("system"), settings.get("tools")]
    contents += [as_object(message).get("content") for message in messages]
    return [normalize({"content": _without_cache_markers(content)}) for content in contents]


def _without_cache_markers(content: object) -> object:
    if not isinstance(content, list):
        return content
    return [without(as_object(block), "cache_control") for block in content]

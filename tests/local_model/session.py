"""The calls that are recorded, and then replayed: two turns on each API, one plain and one streamed."""

from collections.abc import Iterator

MODEL = "SmolLM2-135M-Instruct"
QUESTIONS = ("What is the capital of France?", "And what is the capital of Japan?")
MAX_TOKENS = 24


def _messages(tape, history, stream):
    request = {"model": MODEL, "max_tokens": MAX_TOKENS, "messages": history}
    if not stream:
        return [tape.anthropic.messages.create(**request).content[0].text]
    with tape.anthropic.messages.stream(**request) as events:
        return list(events.text_stream)


def _chat(tape, history, stream):
    answer = tape.openai.chat.completions.create(model=MODEL, max_tokens=MAX_TOKENS, messages=history, stream=stream)
    if not stream:
        return [answer.choices[0].message.content]
    return [choice.delta.content for chunk in answer for choice in chunk.choices if choice.delta.content]


def _responses(tape, history, stream):
    # llama.cpp's events lack an index that `responses.stream()` needs.
    items = [{"type": "message", **message} for message in history]
    answer = tape.openai.responses.create(model=MODEL, max_output_tokens=MAX_TOKENS, input=items, stream=stream)
    if not stream:
        return [answer.output_text]
    return [event.delta for event in answer if event.type == "response.output_text.delta"]


def converse(tape) -> Iterator[list[str]]:
    """Each answer, in the pieces in which it arrived."""
    for ask in (_messages, _chat, _responses):
        history = []
        for question, stream in zip(QUESTIONS, (False, True), strict=True):
            history.append({"role": "user", "content": question})
            pieces = ask(tape, history, stream)
            history.append({"role": "assistant", "content": "".join(pieces)})
            yield pieces

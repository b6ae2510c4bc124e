"""What the demo shows: sound loops on every API, a broken cache with its price, and a broken loop being caught."""

import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import anthropic

from _looptape_server.standalone import Standalone
from _looptape_server.usage.cost import dollars
from looptape.cli.terminal import ERRORS, fail, say
from looptape.clients import Clients
from looptape.loop import run
from looptape.report.transcript import call_lines
from looptape.tape import Tape

CLAUDE = "claude-sonnet-5-5"
GPT = "gpt-5.5"
ORDER_PROMPT = "Where is order 481516?"
WEATHER_PROMPT = "What is the weather in Paris and Tokyo?"


def get_order_status(order_id: str) -> dict[str, str]:
    """Look up an order."""
    return {"order_id": order_id, "status": "shipped"}


def get_weather(city: str) -> str:
    """The weather in a city now."""
    return {"Paris": "18°C, cloudy", "Tokyo": "24°C, sunny"}[city]


def play() -> None:
    """Run the sound loops and then the broken one, each on a tape of its own, and print what happens."""
    say("The real SDKs talk to a local server that answers from a cassette: no key, no network.")
    for api in ("anthropic-messages", "openai-chat", "openai-responses"):
        _show_sound_loop(f"Order status on {api}", "order_status.yaml", api, ORDER_PROMPT, get_order_status)
    _show_sound_loop(
        "Parallel calls, streamed",
        "parallel_weather.yaml",
        "anthropic-messages",
        WEATHER_PROMPT,
        get_weather,
        stream=True,
    )
    _show_broken_cache()
    _show_broken_loop()
    say("\nFour sound loops passed, and the broken one was caught.", style="bold green")
    say("Try your own program: looptape draft first.yaml -- python agent.py")


def chat() -> None:
    """Answer each line of stdin through the reference loop, from a script that plays anew at each turn."""
    say("Ask about your order or the weather, as often as you like. Ctrl-D ends the chat.", style="dim")
    history: list[dict[str, Any]] = []
    with Standalone(_cassette("chat.yaml")) as server, closing(Clients(server.url)) as clients:
        for text in filter(None, map(str.strip, sys.stdin)):
            history.append({"role": "user", "content": text})
            result = run(clients.get("anthropic"), history, model=CLAUDE, tools=[get_order_status, get_weather])
            for call in server.calls[-result.steps :]:
                for tool in call.tool_results:
                    say(f"  {tool.name}: {tool.content}", style="dim")
            say(result.text)
            history = result.messages


def play_on(server: Standalone) -> None:
    """Run a loop on each bundled cassette, and then the broken one. The server is left with the order's cassette."""
    loops = [
        ("order_status.yaml", "anthropic-messages", ORDER_PROMPT),
        ("parallel_weather.yaml", "anthropic-messages", WEATHER_PROMPT),
        ("tool_error.yaml", "openai-chat", "What is the weather in Pariss?"),
        ("thinking.yaml", "anthropic-messages", "Do I need an umbrella in Tokyo?"),
        ("structured_output.yaml", "openai-responses", "Give the state of order 481516 as JSON."),
        ("rate_limit.yaml", "openai-chat", "Has order 481516 shipped?"),
    ]
    with closing(Clients(server.url)) as clients:
        claude = clients.get("anthropic")
        gpt = clients.get("openai")
        for name, api, prompt in loops:
            server.switch(_cassette(name))
            client, model = (claude, CLAUDE) if api == "anthropic-messages" else (gpt, GPT)
            run(client, prompt, model=model, tools=[get_order_status, get_weather], api=api)
        server.switch(_cassette("order_status.yaml"))
        with suppress(anthropic.BadRequestError):
            _forgetful_loop(claude, f"(This loop is broken on purpose.) {ORDER_PROMPT}")
    server.switch(_cassette("order_status.yaml"))


def _show_sound_loop(
    title: str, name: str, api: str, prompt: str, tool: Callable[..., Any], stream: bool = False
) -> None:
    """Run the reference loop on the cassette `name`, assert on its calls, and print them."""
    say(f"\n{title} ({name})", style="bold cyan")
    with Tape(_cassette(name)) as tape:
        client, model = (tape.anthropic, CLAUDE) if api == "anthropic-messages" else (tape.openai, GPT)
        run(client, prompt, model=model, tools=[tool], api=api, stream=stream)
        tape.assert_call_count(2)
        tape.assert_tool_ids()
        tape.assert_replay_order()
    for call in tape.calls:
        say("\n".join(call_lines(call)))
    say("Passed: 2 calls, every tool call answered by its id, the turn replayed unchanged.", style="green")


def _show_broken_cache() -> None:
    """Hold one conversation with a clock before the cached prompt and one with it after, and print their prices."""
    say("\nA broken cache: the time of day stands at the top of a cached system prompt", style="bold cyan")
    broken = _chat_with_clock(clock_first=True)
    try:
        broken.assert_cache_hit_rate(at_least=0.8)
    except AssertionError as failure:
        say("Every call succeeds, and assert_cache_hit_rate(at_least=0.8) fails:\n", style="yellow")
        say(str(failure))
    else:
        fail("the demo's broken cache was not caught. This is a bug in looptape: please report it.", ERRORS)
    mended = _chat_with_clock(clock_first=False)
    mended.assert_cache_hit_rate(at_least=0.8)
    before, after = (dollars(tape.cost or 0) for tape in (broken, mended))
    say(f"\nThe {len(broken.calls)} calls cost {before}. With the clock after the marker, {after}.", style="green")


def _chat_with_clock(*, clock_first: bool) -> Tape:
    """Ask ten questions under a long cached handbook, with the time in the system prompt."""
    handbook = "Check the order's status before you promise a delivery date. " * 800
    messages: list[Any] = []
    with Tape(["It is on its way."] * 10, disable=["cache-never-read"]) as tape:
        for minute in range(10):
            clock = f"It is 09:{minute:02}. "
            cached = {"type": "text", "text": handbook, "cache_control": {"type": "ephemeral"}}
            system: list[Any] = [cached, {"type": "text", "text": clock}]
            if clock_first:
                system = [{**cached, "text": clock + handbook}]
            messages.append({"role": "user", "content": ORDER_PROMPT})
            reply = tape.anthropic.messages.create(model=CLAUDE, max_tokens=1024, system=system, messages=messages)
            messages.append({"role": "assistant", "content": reply.content})
    return tape


def _show_broken_loop() -> None:
    """Run the broken loop, and print the report that catches it."""
    say("\nA broken loop: it leaves the model's turn out of the history, and hides the exception", style="bold cyan")
    try:
        with Tape(_cassette("order_status.yaml")) as tape, suppress(anthropic.BadRequestError):
            _forgetful_loop(tape.anthropic)
    except AssertionError as failure:
        say("Caught, as intended. A test would fail with this report:\n", style="yellow")
        say(str(failure))
    else:
        fail("the demo's broken loop was not caught. This is a bug in looptape: please report it.", ERRORS)


def _forgetful_loop(client: Any, prompt: str = ORDER_PROMPT) -> None:
    """Send a tool result without the model's turn that asked for it."""
    schema = {"type": "object", "properties": {"order_id": {"type": "string"}}}
    request = {"model": CLAUDE, "max_tokens": 1024, "tools": [{"name": "get_order_status", "input_schema": schema}]}
    question = {"role": "user", "content": prompt}
    [call] = client.messages.create(messages=[question], **request).content
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "shipped"}
    client.messages.create(messages=[question, {"role": "user", "content": [result]}], **request)


def _cassette(name: str) -> Path:
    """Find a bundled cassette. A wheel has them inside the package, and a checkout at its top."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "cassettes" / name
    if bundled.exists():
        return bundled
    return package.parents[1] / "cassettes" / name

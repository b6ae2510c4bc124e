"""Where a drill applies. Each function gives the reason to skip it, or None."""

from harness.drills.drill import Habits
from harness.drills.script import Script, arrives, target
from harness.drills.variants import ANTHROPIC


def has_reply(script: Script, habits: Habits | None) -> str | None:
    return None if any(map(arrives, script)) else "the cassette has no reply that arrives"


def has_words(script: Script, habits: Habits | None) -> str | None:
    return None if script and script[target(script)].parts else "the cassette has no written reply to build on"


def has_call(script: Script, habits: Habits | None) -> str | None:
    return None if any(reply.calls and arrives(reply) for reply in script) else "the cassette has no tool call"


def allows_parallel(script: Script, habits: Habits | None) -> str | None:
    return "the request forbids parallel calls" if habits and not habits.allows_parallel else None


def can_talk(script: Script, habits: Habits | None) -> str | None:
    return "`tool_choice` forces a call" if habits and habits.forces_a_call else None


def can_choose(script: Script, habits: Habits | None) -> str | None:
    return "`tool_choice` names the tool" if habits and habits.names_the_tool else None


def can_break_schema(script: Script, habits: Habits | None) -> str | None:
    return "the tool is `strict`" if habits and script[target(script)].calls[0].name in habits.strict_tools else None


def can_think(script: Script, habits: Habits | None) -> str | None:
    return "Chat Completions has no thinking blocks" if habits and habits.api == "openai-chat" else None


def can_pause(script: Script, habits: Habits | None) -> str | None:
    return "only Anthropic pauses a turn" if habits and habits.api != ANTHROPIC else None


def streams(script: Script, habits: Habits | None) -> str | None:
    return "the agent does not stream" if habits and not habits.streams else None

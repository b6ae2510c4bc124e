"""Where a drill applies. Each function gives the reason to skip it, or None."""

from _looptape_server.model.conversation import Tool
from looptape.drills.drill import AgentTraits
from looptape.drills.script import Script, target
from looptape.drills.variants import pausing_api


def has_reply(script: Script, traits: AgentTraits | None) -> str | None:
    if any(reply.arrives for reply in script):
        return None
    return "the cassette has no reply that arrives"


def has_content(script: Script, traits: AgentTraits | None) -> str | None:
    if script and script[target(script)].parts:
        return None
    return "the cassette has no written reply to build on"


def has_call(script: Script, traits: AgentTraits | None) -> str | None:
    if any(reply.calls and reply.arrives for reply in script):
        return None
    return "the cassette has no tool call"


def allows_parallel(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and not traits.tool_choice.parallel:
        return "the request forbids parallel calls"
    return None


def allows_text(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and traits.tool_choice.forced:
        return "`tool_choice` forces a call"
    return None


def can_choose(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and traits.tool_choice.name:
        return "`tool_choice` names the tool"
    if _target_tool(script, traits).takes == "action":
        return "the tool is built in, so its calls carry no name"
    return None


def can_break_schema(script: Script, traits: AgentTraits | None) -> str | None:
    tool = _target_tool(script, traits)
    if tool.strict:
        return "the tool is `strict`"
    if tool.takes != "arguments":
        return "the tool takes no JSON arguments"
    return None


def _target_tool(script: Script, traits: AgentTraits | None) -> Tool:
    """Return the tool of the call that a drill changes. Until the agent has run, it counts as a plain function."""
    offered = traits.tools if traits else {}
    return offered.get(script[target(script)].calls[0].name, Tool())


def can_think(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and not traits.api.capabilities.thinking:
        return f"{traits.api.title} has no thinking blocks"
    return None


def can_pause(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and traits.api is not pausing_api():
        return f"only {pausing_api().provider.title} pauses a turn"
    if traits and not traits.may_pause:
        return "the request has no server tool, so its turn never pauses"
    return None


def streams(script: Script, traits: AgentTraits | None) -> str | None:
    if traits and not traits.streams:
        return "the agent does not stream"
    return None

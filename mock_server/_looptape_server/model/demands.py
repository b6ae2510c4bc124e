"""What a request offers the model, and what it demands of the reply."""

from typing import Any, Literal

from msgspec import Struct

from _looptape_server.wire.json_values import as_object, as_text


class Tool(Struct, frozen=True):
    """A tool that a request offers."""

    schema: Any = None
    strict: bool = False
    """Whether the provider holds the model to the schema."""
    name: str = ""
    namespace: str = ""
    """The group of tools that it was offered in, if any."""
    kind: str = ""
    """Its type in the API's own words, if the API calls tools in several ways."""
    takes: Literal["arguments", "text", "action"] = "arguments"
    """Its input: JSON arguments, free text, or an action whose form the provider fixes."""


class ToolChoice(Struct, frozen=True):
    """What a request demands of the model's tool calls."""

    forced: bool = False
    """Whether it must call a tool."""
    forbidden: bool = False
    """Whether it may call none."""
    name: str = ""
    """The tool that it must call, if the request names one."""
    among: tuple[str, ...] = ()
    """The tools that it may call, if the request allows only some."""
    parallel: bool = True
    """Whether it may call several at once."""


class OutputFormat(Struct, frozen=True):
    """The JSON that a request wants as its answer."""

    schema: Any
    name: str = ""
    strict: bool = True
    """Whether the provider holds the model to the schema."""
    is_bare: bool = False
    """Whether a string is sent without its quotes, as a label is."""

    @property
    def names(self) -> list[str]:
        """What a cassette may call it: its schema's title, which is the name of the user's class, and its own name."""
        return [name for name in (as_text(as_object(self.schema).get("title")), self.name) if name]

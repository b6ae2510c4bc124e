"""Plain functions as tools. Whatever goes wrong in a call becomes a result that the model can read."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

import msgspec

from .values import Json, ToolCall, ToolResult


class Tool:
    """The function's name and docstring describe it. Its type hints give the schema and check the arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not hasattr(function, "__name__"):
            raise TypeError(f"a tool is a function or a method, and not {function!r}. Wrap it in a `def`.")
        self.function = function
        self.name = function.__name__
        self.description = inspect.getdoc(function) or self.name
        hints = get_type_hints(function, include_extras=True)
        fields = [
            (name, hints.get(name, Any), msgspec.NODEFAULT if one.default is one.empty else msgspec.UNSET)
            for name, one in inspect.signature(function).parameters.items()
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        ]
        self._arguments = msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)

    @property
    def schema(self) -> Json:
        """The APIs want an object at the root, where msgspec puts a reference."""
        [root], definitions = msgspec.json.schema_components([self._arguments], schema_hook=self._no_schema)
        schema: Json = definitions.pop(root["$ref"].rpartition("/")[2])
        return {**schema, "$defs": definitions} if definitions else schema

    def _no_schema(self, kind: type) -> Json:
        raise TypeError(f"{self.name} takes a {kind.__name__}. Use built-in types, dataclasses, TypedDicts or enums.")

    def __call__(self, arguments: str | Json) -> Any:
        try:
            text = arguments or "{}" if isinstance(arguments, str) else msgspec.json.encode(arguments)
            given = msgspec.structs.asdict(msgspec.json.decode(text, type=self._arguments))
        except msgspec.DecodeError as error:
            raise BadCall(f"bad arguments for {self.name}: {error}") from None
        return self.function(**{name: value for name, value in given.items() if value is not msgspec.UNSET})


class BadCall(Exception):
    """The model's mistake, and not the tool's."""


class Toolbox:
    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self.tools = [Tool(function) for function in functions]

    def run(self, call: ToolCall) -> ToolResult:
        try:
            return _success(call, self._find(call.name)(call.arguments))
        except Exception as error:
            return _failure(call, error)

    async def arun(self, call: ToolCall) -> ToolResult:
        try:
            value = self._find(call.name)(call.arguments)
            return _success(call, await value if inspect.isawaitable(value) else value)
        except Exception as error:
            return _failure(call, error)

    def _find(self, name: str) -> Tool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        raise BadCall(f"there is no tool {name!r}. Tools: {', '.join(tool.name for tool in self.tools) or 'none'}")


def _success(call: ToolCall, value: Any) -> ToolResult:
    text = value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=_plain).decode()
    return ToolResult(call.id, text)


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def _failure(call: ToolCall, error: Exception) -> ToolResult:
    """Never empty, which Anthropic refuses. OpenAI has no error flag, so the text has to say it."""
    reason = str(error) if isinstance(error, BadCall) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return ToolResult(call.id, f"Error: {reason}", is_error=True)

"""Plain functions as tools. Whatever goes wrong in a call becomes a result that the model can read."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints

import msgspec

from .values import Json, ToolCall, ToolResult


class Tool:
    """A function as a tool. Its name and docstring describe it, and its type hints check the arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not hasattr(function, "__name__"):
            raise TypeError(f"a tool is a function or a method, and not {function!r}. Wrap it in a `def`.")
        self.function = function
        self.name = function.__name__
        self.description = inspect.getdoc(function) or self.name
        hints = get_type_hints(function, include_extras=True)
        fields = []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                default = msgspec.NODEFAULT if parameter.default is parameter.empty else msgspec.UNSET
                fields.append((name, hints.get(name, Any), default))
        self._arguments = msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)

    @property
    def schema(self) -> Json:
        """The JSON Schema of the arguments, with an object at the root, where msgspec would put a reference."""
        [root], definitions = msgspec.json.schema_components([self._arguments], schema_hook=self._reject_type)
        schema: Json = definitions.pop(root["$ref"].rpartition("/")[2])
        if definitions:
            schema["$defs"] = definitions
        return schema

    def _reject_type(self, kind: type) -> Json:
        raise TypeError(f"{self.name} takes a {kind.__name__}. Use built-in types, dataclasses, TypedDicts or enums.")

    def __call__(self, arguments: str | Json) -> Any:
        try:
            text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments)
            given = msgspec.structs.asdict(msgspec.json.decode(text or "{}", type=self._arguments))
        except msgspec.DecodeError as error:
            raise BadCall(f"bad arguments for {self.name}: {error}") from None
        return self.function(**{name: value for name, value in given.items() if value is not msgspec.UNSET})


class BadCall(Exception):
    """The model's mistake, and not the tool's."""


class Toolbox:
    """The tools of one run. Running a call gives a result, whatever the tool raises."""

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
            if inspect.isawaitable(value):
                value = await value
            return _success(call, value)
        except Exception as error:
            return _failure(call, error)

    def _find(self, name: str) -> Tool:
        for tool in self.tools:
            if tool.name == name:
                return tool
        raise BadCall(f"there is no tool {name!r}. Tools: {', '.join(tool.name for tool in self.tools) or 'none'}")


def _success(call: ToolCall, value: Any) -> ToolResult:
    if isinstance(value, str):
        return ToolResult(call.id, call.name, value)
    return ToolResult(call.id, call.name, msgspec.json.encode(value, enc_hook=_to_builtin).decode())


def _to_builtin(value: Any) -> Any:
    """Convert what msgspec cannot encode: a pydantic model to its fields, and anything else to text."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return str(value)


def _failure(call: ToolCall, error: Exception) -> ToolResult:
    """Turn an exception into an error result.

    Its text is never empty, which Anthropic refuses, and starts with `Error:`, since OpenAI has no error flag.
    """
    reason = str(error)
    if not isinstance(error, BadCall):
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
    return ToolResult(call.id, call.name, f"Error: {reason}", is_error=True)

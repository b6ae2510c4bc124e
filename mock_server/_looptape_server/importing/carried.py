"""Find the ids that the model copied from a tool's result into a later call. Today's run may give other ones."""

import re

from _looptape_server.importing.files import parse_nested
from _looptape_server.importing.transcript import Step
from _looptape_server.wire.json_values import JsonObject, show_path, walk

_ID = re.compile(r"(?=.*[0-9])[\w-]{4,80}")


class CarriedIds:
    """Follows a conversation step by step, and knows where each id in it first came up."""

    def __init__(self) -> None:
        self._tools: dict[str, str] = {}
        """The name of each call so far, by its id."""
        self._origins: dict[str, JsonObject | None] = {}
        """The `$from` that gives each id. None for one that the user or the model brought up."""

    def follow(self, step: Step) -> dict[str, JsonObject]:
        """Return the `$from` for each id that this step's calls take from a result, by its place in the input.

        The id itself is not returned: it may be a secret that is known only by its argument's name.
        """
        for text in step.said:
            for word in re.findall(r"[\w-]+", text):
                self._origins.setdefault(word, None)
        for result in step.results:
            tool = self._tools.get(result.id)
            for path, value in walk(parse_nested(result.text)):
                if tool and path and isinstance(value, str) and _ID.fullmatch(value):
                    self._origins.setdefault(value, {"$from": tool, "path": show_path(path)})
        carried = {}
        for call in step.calls:
            if call.id:
                self._tools[call.id] = call.name
            for path, value in walk(call.input):
                if isinstance(value, str) and (origin := self._origins.setdefault(value, None)):
                    carried[show_path(path) or "input"] = origin
        return carried

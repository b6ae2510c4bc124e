"""Write YAML that is pleasant to read, and that `cassette.document` reads back exactly."""

import io
import re
import sys
from typing import Any

import yaml
from msgspec import Struct

from _looptape_server.cassette.document import scalar
from _looptape_server.wire.json_values import dumps, encode

_ONE_LINE = 90
_ODD_SPACE = re.compile(r"[^\S \t\n]|[\u200b-\u200d\u2060]")
"""Without quotes, the loader would take it for a slip."""
_SPACE_AT_LINE_END = re.compile(r"[^\S\n]$", re.MULTILINE)
"""Editors and commit hooks trim it, so it may stand only inside quotes."""
_NEEDS_ESCAPES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\U0010ffff]")


class Shared(Struct):
    """A value that stands in several places: with an anchor in the first, and as an alias in the others."""

    anchor: str
    value: Any
    is_first: bool


class _Dumper(yaml.SafeDumper):
    """Indents lists, and aliases only what is `Shared`. Pure Python, since the C dumper escapes emoji."""

    def represent_shared(self, shared: Shared) -> yaml.Node:
        node = self.represent_data(shared.value if shared.is_first else "")
        vars(node)["shared"] = shared
        return node

    def anchor_node(self, node: yaml.Node) -> None:
        super().anchor_node(node)
        if shared := vars(node).get("shared"):
            self.anchors[node] = shared.anchor
            if not shared.is_first:  # It was written in an earlier entry.
                self.serialized_nodes[node] = True

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        """Write each line of the text on a line of its own, which ends in a backslash and so in no space."""
        if not split or "\n" not in text[:-1]:
            super().write_double_quoted(text, split)
            return
        self.write_indicator('"', need_whitespace=True)
        for number, line in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text)):
            escaped = _NEEDS_ESCAPES.sub(lambda found: f"\\U{ord(found[0]):08x}", dumps(line)[1:-1])
            if number:
                self.write_indicator("\\", need_whitespace=False)
                self.write_indent()
                if escaped.startswith(" "):  # It would be taken for indentation.
                    escaped = f"\\{escaped}"
            self.write_indicator(escaped, need_whitespace=False)
        self.write_indicator('"', need_whitespace=False)

    def choose_scalar_style(self) -> Any:
        """Use a block whenever one is requested. PyYAML avoids it for tabs and trailing spaces."""
        event: Any = self.event
        self.analysis = self.analysis or self.analyze_scalar(event.value)
        if event.style == "|" and not self.simple_key_context:
            return "|"
        return super().choose_scalar_style()


def _text_style(text: str) -> str | None:
    """Return the plainest YAML style that reads back as this text. None is no quotes."""
    if _NEEDS_ESCAPES.search(text) or _SPACE_AT_LINE_END.search(text) or (_ODD_SPACE.search(text) and "\n" not in text):
        return '"'
    if "\n" in text:
        return '"' if text[0].isspace() or text.endswith("\n\n") else "|"
    if scalar(text) is not text:
        return "'"
    return None


def _is_short(value: Any) -> bool:
    """Return whether a list or mapping is written on one line, in brackets."""
    data = encode(value)
    return len(data) <= _ONE_LINE and b"\\n" not in data


_Dumper.add_representer(Shared, _Dumper.represent_shared)
_Dumper.add_representer(str, lambda to, text: to.represent_scalar("tag:yaml.org,2002:str", text, _text_style(text)))
_Dumper.add_representer(dict, lambda to, value: to.represent_mapping("tag:yaml.org,2002:map", value, _is_short(value)))
_Dumper.add_representer(list, lambda to, value: to.represent_sequence("tag:yaml.org,2002:seq", value, _is_short(value)))


def yaml_lines(keys: dict[str, Any]) -> str:
    """Return a mapping as YAML, with each key on a line of its own."""
    if not keys:
        return ""
    dumper = _Dumper(io.StringIO(), sort_keys=False)
    node = dumper.represent_mapping("tag:yaml.org,2002:map", keys, False)
    return str(yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize))


def yaml_member(keys: dict[str, Any]) -> str:
    """Return a mapping as YAML, indented as a member of a list under a top-level key."""
    first, *rest = yaml_lines(keys).removesuffix("\n").split("\n")
    return "".join([f"  - {first}\n", *(f"    {line}\n" if line else "\n" for line in rest)])

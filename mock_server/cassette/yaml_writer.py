"""Write YAML that is pleasant to read, and that `cassette.document` reads back exactly."""

import io
import re
import sys
from typing import Any

import yaml

from looptape.mock_server.cassette.document import scalar
from looptape.mock_server.wire.json_values import encode

_ONE_LINE = 90
_NEEDS_ESCAPES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\U0010ffff]")


class _Dumper(yaml.SafeDumper):
    """The pure Python one: the C dumper escapes emoji, and cannot be talked into a block scalar."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def choose_scalar_style(self) -> Any:
        """PyYAML avoids a block for text with tabs or spaces at the end of a line, though it holds them well."""
        event: Any = self.event
        self.analysis = self.analysis or self.analyze_scalar(event.value)
        return "|" if event.style == "|" and not self.simple_key_context else super().choose_scalar_style()


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style: str | None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    elif "\n" in text:
        style = '"' if text[0].isspace() or text.endswith("\n\n") else "|"
    else:
        style = None if scalar(text) is text else "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _is_short(value: Any) -> bool:
    data = encode(value)
    return len(data) <= _ONE_LINE and b"\\n" not in data


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, lambda to, value: to.represent_mapping("tag:yaml.org,2002:map", value, _is_short(value)))
_Dumper.add_representer(list, lambda to, value: to.represent_sequence("tag:yaml.org,2002:seq", value, _is_short(value)))


def yaml_lines(keys: dict[str, Any]) -> str:
    """Each key on a line of its own."""
    dumper = _Dumper(io.StringIO(), sort_keys=False)
    node = dumper.represent_mapping("tag:yaml.org,2002:map", keys, False)
    return str(yaml.serialize(node, Dumper=_Dumper, allow_unicode=True, width=sys.maxsize)) if keys else ""


def yaml_member(keys: dict[str, Any]) -> str:
    """The mapping as a member of a list that is a key's value."""
    first, *rest = yaml_lines(keys).removesuffix("\n").split("\n")
    return "".join([f"  - {first}\n", *(f"    {line}\n" if line else "\n" for line in rest)])

"""Toolsets: families of tools that a request offers with one entry, and that the client runs."""

from looptape.mock_server.model.conversation import Tool
from looptape.mock_server.wire.json_values import JsonObject, as_text

_POINTER_AND_KEYS = (
    "double_click hold_key key left_click left_click_drag left_mouse_down left_mouse_up middle_click mouse_move "
    "right_click screenshot scroll triple_click type wait zoom"
).split()
_PAGES = (
    "close_tab file_upload find form_input get_page_text hover javascript_exec list_tabs navigate new_tab "
    "read_console read_network read_page scroll_to switch_tab"
).split()
_MEMBERS = {"computer": [*_POINTER_AND_KEYS, "cursor_position"], "browser": [*_POINTER_AND_KEYS, *_PAGES]}


def members(definition: JsonObject) -> list[Tool]:
    """Return the tools of a toolset. Any other entry of `tools` has none."""
    family = as_text(definition.get("type")).partition("_toolset_")[0]
    return [Tool(name=name, namespace=family) for name in _MEMBERS.get(family, ())]

"""Each kind of tool that OpenAI has, with a call and its output."""

FUNCTION = {"type": "function", "name": "find", "parameters": {"type": "object"}}
CUSTOM = {"type": "custom", "name": "sql"}
CLICK = {"type": "click", "button": "left", "x": 1, "y": 2}
SCREENSHOT = {"output": {"type": "computer_screenshot", "file_id": "file-1"}}
EXITED = {"output": [{"stdout": "a.txt", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]}
# The tool, the scripted name and input, the type of the call, and what its output holds.
KINDS = {
    "custom": (CUSTOM, "sql", "SELECT 1", "custom_tool_call", {"output": "1"}),
    "custom, like JSON": (CUSTOM, "sql", "12", "custom_tool_call", {"output": "1"}),
    "namespaced": (
        {"type": "namespace", "name": "crm", "description": "d", "tools": [FUNCTION]},
        "find",
        {"id": 1},
        "function_call",
        {"output": "1"},
    ),
    "shell": (
        {"type": "shell"},
        "shell",
        {"commands": ["ls -l", "pwd"], "timeout_ms": 5, "max_output_length": 9},
        "shell_call",
        EXITED,
    ),
    "local shell": (
        {"type": "local_shell"},
        "local_shell",
        {"type": "exec", "command": ["ls"], "env": {}},
        "local_shell_call",
        {"output": "a.txt"},
    ),
    "patch": (
        {"type": "apply_patch"},
        "apply_patch",
        {"type": "delete_file", "path": "a.txt"},
        "apply_patch_call",
        {"status": "completed"},
    ),
    "computer": ({"type": "computer"}, "computer", {"actions": [CLICK]}, "computer_call", SCREENSHOT),
    "computer preview": ({"type": "computer_use_preview"}, "computer", CLICK, "computer_call", SCREENSHOT),
    "search": (
        {"type": "tool_search", "execution": "client"},
        "tool_search",
        {"query": "crm"},
        "tool_search_call",
        {"type": "tool_search_output", "execution": "client", "tools": []},
    ),
}
CHAT_KINDS = {
    "custom": ({"tools": [{"type": "custom", "custom": {"name": "sql"}}]}, "SELECT 1"),
    "legacy": ({"tools": None, "functions": [{"name": "sql", "parameters": {"type": "object"}}]}, {"query": "1"}),
}


def script(name, input):
    return [{"tool_use": {"name": name, "input": input}}, "Done."]

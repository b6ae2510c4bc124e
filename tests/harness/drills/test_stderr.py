"""The line of a program's stderr that a verdict shows."""

import pytest

from looptape.drills.targets.stderr import error_line

NODE = """\
file:///app/agent.mjs:3
  throw new TypeError("no such tool", { cause });
  ^

TypeError: no such tool
    at file:///app/agent.mjs:3:9
    at async main (node:internal/main:12:5) {
  status: 400,
  [cause]: Error: inner
      at file:///app/agent.mjs:1:15
}

Node.js v20.20.2
"""
THROWN_TEXT = "/app/a.js:1\nthrow 'oh'\n^\noh\n(Use `node --trace-uncaught ...` to show where)\n\nNode.js v20.20.2\n"
PYTHON = """\
Traceback (most recent call last):
  File "agent.py", line 1, in <module>
    main()
ValidationError: 1 validation error
order_id
    For further information visit the manual
"""
GROUP = """\
  + Exception Group Traceback (most recent call last):
  |   File "agent.py", line 9, in <module>
  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)
  +-+---------------- 1 ----------------
    | Traceback (most recent call last):
    |   File "agent.py", line 4, in run
    | KeyError: 'no_such_tool'
    +------------------------------------
"""


@pytest.mark.parametrize(
    ("stderr", "line"),
    [
        (NODE, "TypeError: no such tool"),
        (THROWN_TEXT, "oh"),
        (PYTHON, "ValidationError: 1 validation error"),
        (PYTHON + "too many steps", "ValidationError: 1 validation error ... too many steps"),
        (GROUP, "KeyError: 'no_such_tool'"),
        ("starting\n\x1b[31mtoo many steps\x1b[0m\n\n", "too many steps"),
        ("", ""),
    ],
)
def test_error_line(stderr, line):
    assert error_line(stderr) == line

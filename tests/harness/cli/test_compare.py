import json

import pytest
from click.testing import CliRunner

from looptape.cli import main


@pytest.fixture
def compare(tmp_path):
    def compare(old, new, *flags):
        for name, costs in {"old": old, "new": new}.items():
            counts = {"calls": 2, "input_tokens": 1000, "output_tokens": 10, "cache_hit_rate": 0.5}
            tests = {test: {**counts, "cost": cost} for test, cost in costs.items()}
            (tmp_path / name).write_text(json.dumps({"format": 1, "tests": tests}))
        return CliRunner().invoke(main, ["compare", str(tmp_path / "old"), str(tmp_path / "new"), *flags])

    return compare


def test_the_table(compare):
    result = compare({"a": 1, "same": 1, "gone": 1}, {"a": 1.5, "same": 1, "fresh": 2}, "--max-increase", "10%")
    assert result.output.splitlines()[2:] == [
        "| `fresh` | 2 | 1,000 | 10 | 50% | $2.0000 | added |",
        "| `a` | 2 | 1,000 | 10 | 50% | $1.0000 -> $1.5000 | **+50.0%** |",
        "| `gone` | 2 | 1,000 | 10 | 50% | $1.0000 | removed |",
        "| **Total** | 6 | 3,000 | 30 | - | $3.0000 -> $4.5000 | +50.0% |",
        "",
        "1 test did not change. The limit does not cover 2 tests with a cost in only one run. "
        "**Failed.** The cost of 1 test rose by more than 10%.",
    ]


@pytest.mark.parametrize(
    ("old", "new", "status", "says"),
    [
        ({"a": 1}, {"a": 1.1}, 0, "No test's cost rose"),
        ({"a": 1}, {"a": 1.11}, 1, "rose by more than 10%"),
        ({"a": 1, "b": 9}, {"a": 2, "b": 1}, 1, "1 test rose"),
        ({"a": 0}, {"a": 0}, 0, "did not change"),
        ({"a": 0}, {"a": 1}, 1, "was free"),
        ({"a": 1, "b": None}, {"a": 1, "b": None}, 1, "is not known"),
        ({"a": 1}, {"a": 1, "b": None}, 1, "is not known"),
        ({"a": 1, "b": None}, {"a": 1, "b": 1}, 0, "does not cover 1 test"),
        ({"a": 1}, {"renamed": 9}, 1, "nothing was compared"),
        ({"a": 1}, {}, 1, "nothing was compared"),
    ],
)
def test_the_limit(compare, old, new, status, says):
    result = compare(old, new, "--max-increase", "10%")
    assert result.exit_code == status
    assert says in result.output
    assert compare(old, new).exit_code == 0


def test_a_name_stays_text(compare):
    row = compare({}, {"t[a|b`\n<img>\x1b[31m]": 1}).output.splitlines()[2]
    assert row.startswith(r"| `` t[a\|b` <img>")
    assert "[31m] `` | 2 |" in row and "\x1b" not in row


@pytest.mark.parametrize("limit", ["10", "0.1", "-5%", "nan%", ""])
def test_a_limit_needs_its_sign(compare, limit):
    result = compare({}, {}, f"--max-increase={limit}")
    assert result.exit_code == 2
    assert "such as 10%" in result.output


@pytest.mark.parametrize("content", [None, b"", b"\xff", b"[]", b'{"tests": {}}', b'{"format": 1, "tests": {"a": {}}}'])
def test_a_bad_file_is_named(tmp_path, content):
    file = tmp_path / "bad.json"
    if content is not None:
        file.write_bytes(content)
    result = CliRunner().invoke(main, ["compare", str(file), str(file)])
    assert result.exit_code == 2
    assert "bad.json" in result.output

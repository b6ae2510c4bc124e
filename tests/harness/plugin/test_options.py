"""The server's options as ini settings and on the marker."""

from tests.support.project import put, recording, run

WARNS = """
    @pytest.mark.cassette([{{"tool_use": {{"name": "other"}}}}], {})
    def test_it(anthropic_client):
        tools = [{{"name": "other", "input_schema": {{"type": "object", "required": ["id"]}}}}]
        messages = [{{"role": "user", "content": "Hi"}}]
        anthropic_client.messages.create(model="m", max_tokens=99, messages=messages, tools=tools)
"""


def test_strict_is_set_by_the_ini_or_the_marker_and_the_marker_wins(pytester):
    lenient = ("-W", "ignore::looptape.LooptapeWarning")
    run(pytester, WARNS.format(""), *lenient, passed=1)
    assert "tool-input-invalid" in run(pytester, WARNS.format("strict=True"), *lenient, failed=1)
    assert "tool-input-invalid" in run(pytester, WARNS.format(""), *lenient, "-o", "looptape_strict=true", failed=1)
    run(pytester, WARNS.format("strict=False"), *lenient, "-o", "looptape_strict=true", passed=1)
    assert "ERROR: looptape_strict: " in run(pytester, WARNS.format(""), "-o", "looptape_strict=maybe")


def test_a_drilled_tape_has_the_markers_options(pytester):
    source = """
        from tests.support.wire import LOOP, Talk

        @pytest.mark.cassette(LOOP, strict=True)
        @pytest.mark.drills("unknown-tool")
        @pytest.mark.parametrize("sound", [True, False])
        def test_it(tape, looptape_drill, sound):
            more = {} if sound or looptape_drill == "plain" else {"tools": []}
            Talk("openai-chat", tape.url).loop(**more)
    """
    assert "(chat-tools-empty)" in run(pytester, source, passed=3, failed=1)


def test_a_hint_names_a_flag_only_where_it_works(pytester, tmp_path):
    put(pytester, recording(tmp_path / "old.yaml"), "old.yaml")
    marked = '@pytest.mark.cassette("old.yaml")\ndef test_it(): ask("New")'
    assert "with `--tape-accept`, or record" in run(pytester, marked, failed=1)
    loaded = 'def test_it(tape): tape.load("old.yaml"); ask("New")'
    assert "`--tape-accept`, once the `cassette` marker names the file" in run(pytester, loaded, failed=1)

"""The guard at the end of the process."""

from tests.support.script import output_of


def test_a_tape_that_is_never_stopped_exits_quietly(tmp_path):
    script = """
        from looptape import Tape
        tape = Tape(["ok"]).start()
        print(tape.openai.responses.create(model="gpt-5", input="Hi").output_text)
    """
    assert output_of(tmp_path, script) == ["ok"]

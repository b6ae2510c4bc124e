QUESTION = "Which is colder, Oslo or Lima?"


def get_weather(city: str) -> str:
    """Give the temperature in a city."""
    return {"Oslo": "3°C", "Lima": "19°C"}[city]


def check(tape, answer):
    assert answer == "Oslo is colder."
    tape.assert_call_count(2)
    tape.assert_tool_ids()
    tape.assert_replay_order()
    tape.assert_tool_called("get_weather", input={"city": "Oslo"}, result="3°C")

import pytest

from _looptape_server.model.varying import UUID, blurred


@pytest.mark.parametrize(
    "value",
    [
        "3f2b8c1e-9d4a-4b7e-8a1f-0c5d6e7f8a9b",
        "3F2B8C1E-9D4A-4B7E-8A1F-0C5D6E7F8A9B",
        "3f2b8c1e9d4a4b7e8a1f0c5d6e7f8a9b",
        "2025-03-04T10:11:12.345+01:00",
        "2025-03-04",
        "3/4/2025",
        "March 4, 2025",
        "9:30",
        "1741083072.5",
    ],
)
def test_a_value_is_blurred_whole(value):
    assert blurred(f"at {value} order 12") == "at <varies> order 12"


def test_only_the_given_shapes_are_blurred():
    assert blurred("3f2b8c1e-9d4a-4b7e-8a1f-0c5d6e7f8a9b at 9:30", [UUID]) == "<varies> at 9:30"

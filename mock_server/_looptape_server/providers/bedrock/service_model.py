"""The constraints of botocore's service model. `python -m tests.support.service_model` writes them to a JSON file."""

from pathlib import Path

import msgspec
from msgspec import Struct

FILE = Path(__file__).with_suffix(".json")


class Shape(Struct, frozen=True):
    """What a value must be. Other shapes are given by name."""

    members: dict[str, str] = {}
    required: tuple[str, ...] = ()
    union: bool = False
    member: str = ""
    """The shape of a list's items."""
    key: str = ""
    value: str = ""
    """With `key`, the shapes in a map."""
    enum: tuple[str, ...] = ()
    pattern: str = ""
    min: int | None = None
    max: int | None = None
    """The bounds of a number, or of the length of anything else."""


SHAPES = msgspec.json.decode(FILE.read_bytes(), type=dict[str, Shape])
REQUEST = "ConverseStreamRequest"
"""A plain request has the same members, less one setting of its guardrail."""

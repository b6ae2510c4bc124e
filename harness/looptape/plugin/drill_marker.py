"""Read the `drills` marker."""

from collections.abc import Callable, Sequence
from inspect import unwrap
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pytest

from looptape.drills.plan import case_names


class Asked(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The marker's keywords. They mean what the command's options do."""

    deep: bool = False
    skip: Sequence[str] = ()
    seed: int = 0
    runs: Annotated[int, msgspec.Meta(ge=0)] | None = None
    fail_on: Literal["failed", "weak"] = "failed"
    baseline: Any = None
    deadline: Annotated[float, msgspec.Meta(gt=0)] | None = None
    tools: dict[str, Any] = {}

    @classmethod
    def by(cls, marker: pytest.Mark, config: pytest.Config) -> "Asked":
        """Read a marker, with the settings for what it leaves out. Raises ValueError."""
        settings = {name: config.getini(f"looptape_{name}") for name in ("fail_on", "baseline")}
        try:
            asked = msgspec.convert({**settings, **marker.kwargs}, cls)
        except msgspec.ValidationError as error:
            known = ", ".join(f"`{name}`" for name in cls.__struct_fields__)
            raise ValueError(f"the `drills` marker takes names of drills, and {known}. {error}") from None
        for name, function in asked.tools.items():
            if not hasattr(function, "__name__"):
                raise ValueError(f"`tools` gives {function!r} for {name!r}, and needs the function itself")
        if config.getoption("tape_update_baseline") and not asked.baseline:
            raise ValueError("--tape-update-baseline needs a file: set `looptape_baseline`, or the marker's `baseline`")
        return asked

    def cases(self, only: Sequence[object]) -> list[str]:
        return case_names([str(name) for name in only], self.skip, deep=self.deep, runs=self.runs)

    def baseline_file(self, config: pytest.Config) -> Path | None:
        return config.rootpath / self.baseline if self.baseline else None

    def tool_functions(self) -> list[list[str]]:
        functions: dict[str, Callable[..., Any]] = {name: unwrap(one) for name, one in self.tools.items()}
        return [[name, function.__name__, function.__module__] for name, function in functions.items()]

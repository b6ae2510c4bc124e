"""What a drill is. The `catalog` lists them."""

from typing import Literal

from msgspec import Struct

from _looptape_server.providers.interface import Api, Oddity
from looptape.drills.faults import site
from looptape.drills.faults.changes import Change
from looptape.drills.faults.fixes import TOPICS

Kind = Literal["form", "fault", "shape", "mistake", "no-answer", "run", "tool", "interrupt", "session"]
"""What a drill does, and so what a sound agent does about it.

- `form`: the same reply in another form. The agent behaves as before.
- `fault`: a failure that passes. The agent asks again, and then behaves as before.
- `shape`: another valid reply. The agent finishes.
- `mistake`: the model errs first. The agent tells it so, and finishes.
- `no-answer`: a reply that is cut, empty or refused for good. The agent does not hand it on as a whole answer.
- `run`: more rounds. The agent may stop at any of them.
- `tool`: a tool fails, or returns something odd. The agent tells the model, and finishes.
- `interrupt`: the user stops a turn, or the process is killed. The agent stops, and the next turn works.
- `session`: more turns, or more users. Each conversation goes on, and keeps to itself.
"""

Moment = Literal["", "reply", "stream", "tool"]
"""When a drill acts on the program itself: while a reply is awaited, halfway through one, or as a tool starts."""

MAX_CALLS = 100
"""How often a drill strikes `forever`. An agent that is still asking then does not stop by itself."""


class Drill(Struct, frozen=True):
    """One thing that a provider, a tool or a user does."""

    name: str
    kind: Kind
    change: Change
    needs: tuple[site.Need, ...]
    places: tuple[str, ...]
    fix: str
    seen: str
    """Where the behaviour was seen."""
    beside: str = ""
    """A strike without which this one would not show."""
    patience: int = MAX_CALLS
    """How many times a sound agent asks while it strikes `forever`, not counting the SDK's retries."""
    told_by: str = ""
    """A regex for the words that tell a caller of it. To ask on past `patience` and never say them is harm."""
    elsewhere: bool = False
    """Whether only gateways and compatible servers do this. An agent may never call one, so at worst it is `weak`.

    Where the server is known, the drill counts in full if that server does this, and is skipped if not.
    """
    oddity: Oddity | None = None
    """If it has one, it is as if `elsewhere` on an API that lacks this."""
    moment: Moment = ""
    runs_spared: int = 0
    """How many tool runs it lets pass first."""
    kills: bool = False
    stands_in: bool = False
    """Whether the tools that its replies call must not really run."""
    stands_alone: bool = False
    """Whether it is left out of combinations."""

    def why_not_on(self, api: Api) -> str | None:
        """Say why this cannot happen on a known server. None if it can."""
        quirks = api.capabilities.quirks
        is_another_servers = self.elsewhere and quirks is not None and self.name not in quirks
        if is_another_servers or self.name in api.capabilities.never:
            return f"{api.title} is not known to do this"
        return None

    @property
    def topic(self) -> str:
        """The subject of its findings. Drills that share a fix find the same hole, and so share a topic."""
        return TOPICS.get(self.fix, self.name)

    @property
    def inserts(self) -> bool:
        """Whether its replies come before the plain one, which then answers an agent that asks again."""
        return self.kind in ("fault", "mistake", "no-answer", "run")

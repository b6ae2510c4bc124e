"""What an agent does with the plain script, and how much of that varies from run to run."""

import re
from collections import Counter
from collections.abc import Sequence

from _looptape_server.history.call import Call
from _looptape_server.wire.json_values import canonical
from looptape.drills.deep.site import Site
from looptape.drills.drill import Outcome
from looptape.drills.script import Script

# Two runs may agree on these by chance.
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?:\d\d(:\d\d)?([.,]\d+)?|\b1\d{9}(\d{3})?\b|\d+\.\d+|\b\d+ ?(ms|s|secs?|seconds?)\b"
)
_BLURS = (_TIME, re.compile(r"[\w.:-]*\d[\w.:-]*"), re.compile(r".+", re.DOTALL))
"""What to leave out of a text before it is compared: times, every word with a digit, or all of it."""
_CHANNELS = ("user", "assistant", "tool_use", "tool_result", "stdout", "stderr")

Item = tuple[str, str]
"""A channel, and a text in it."""


class Baseline:
    """Several runs of the plain script. Each channel is blurred just enough for them to agree."""

    def __init__(self, script: Script, runs: Sequence[Outcome]) -> None:
        self.run = runs[0]
        self.sites = _sites(script, self.run.calls)
        self.is_steady = len({len(run.calls) for run in runs}) == 1
        """Whether every run made as many calls."""
        self.warnings = {problem.rule for run in runs for problem in run.problems}
        everything = [_everything(run) for run in runs]
        self._blurs = {channel: _least_blur(channel, everything) for channel in _CHANNELS}

    def blurred(self, channel: str, text: str) -> str:
        return self._blurs[channel].sub("#", text)

    def can_compare(self, channel: str) -> bool:
        return self._blurs[channel] is not _BLURS[-1]

    def lines(self, channel: str, text: str) -> list[str]:
        """Return the lines of an output that are not blank, blurred."""
        return [line.strip() for line in self.blurred(channel, text).splitlines() if line.strip()]

    def first_difference(self, calls: Sequence[Call], expected: Sequence[Call]) -> str | None:
        """Describe a request that is none of those expected. Their order does not count, since calls may overlap."""
        histories = [self._history(call) for call in expected]
        for position, call in enumerate(calls):
            history = self._history(call)
            if history in histories:
                continue
            usual = histories[min(position, len(histories) - 1)]
            if extra := history - usual:
                return f"call {call.number} holds {_describe(next(iter(extra)))} that the plain form did not lead to"
            return f"call {call.number} lacks {_describe(next(iter(usual - history)))}"
        return None

    def _history(self, call: Call) -> Counter[Item]:
        return Counter((channel, self.blurred(channel, text)) for channel, text in _items(call))


def _describe(item: Item) -> str:
    channel, text = item
    noun = {"tool_use": "a call", "tool_result": "a result"}.get(channel, f"{channel} text")
    return f"{noun}, {text[:80]!r},"


def _items(call: Call) -> list[Item]:
    """Return what a request's history says, without its ids and its system prompt."""
    items = []
    for turn in call.details.conversation().turns:
        for part in turn.parts:
            if part.kind == "tool_use":
                items.append(("tool_use", f"{part.name}({canonical(part.input).decode()})"))
            elif part.kind == "tool_result":
                items.append(("tool_result", part.text))
        texts = [part.text for part in turn.parts if part.kind == "text"]
        if turn.role == "assistant":  # A stream's pieces of text may come back as a part each.
            texts = ["".join(texts)]
        items += [(turn.role, text.strip()) for text in texts if text.strip() and turn.role in _CHANNELS]
    return items


def _everything(run: Outcome) -> list[Item]:
    return [*(item for call in run.calls for item in _items(call)), ("stdout", run.stdout), ("stderr", run.stderr)]


def _least_blur(channel: str, runs: list[list[Item]]) -> re.Pattern[str]:
    for blur in _BLURS[:-1]:
        versions = [sorted(blur.sub("#", text) for name, text in items if name == channel) for items in runs]
        if all(version == versions[0] for version in versions):
            return blur
    return _BLURS[-1]


def _sites(script: Script, calls: Sequence[Call]) -> list[Site]:
    """Pair each reply of the script that was served with the first call that got it."""
    answered = {result.key for call in calls for result in call.details.conversation().results}
    indexes = {reply.place: index for index, reply in enumerate(script)}
    sites: dict[int, Site] = {}
    for call in calls:
        details = call.details
        if not (details.reply and details.served) or (index := indexes.get(details.reply.place)) is None:
            continue
        text = "".join(part.text for part in details.served.parts if part.kind == "text")
        tool_calls = [part for part in details.served.calls if part.key in answered]
        request = details.conversation()
        site = Site(
            index, script[index], details.api, request, call.stream, text, tool_calls, bool(details.new_results)
        )
        sites.setdefault(index, site)
    return [sites[index] for index in sorted(sites)]

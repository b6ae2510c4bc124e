"""Group the findings of many cases by their cause, and put each into words."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import shorten

from msgspec import Struct

from _looptape_server.model.wording import clip
from looptape.drills.checks.finding import Finding
from looptape.drills.plan import name_of
from looptape.drills.runner import Result

SEVERITIES = ("failed", "weak", "flaky")

_WIDTH = 200
_RETRIES_BY_CLIENT = {
    "anthropic/": "Leave the client's `max_retries` above 0.",
    "openai/": "Leave the client's `max_retries` above 0.",
    "google-genai": "Give the client `HttpOptions(retry_options=HttpRetryOptions(attempts=3))`.",
    "botocore": 'Give the client `Config(retries={"mode": "standard"})`.',
    "ai-sdk": "Leave `maxRetries` above 0.",
}
_CUT_BY_API = {
    "anthropic-messages": "A cut reply has the `stop_reason` `max_tokens`, or none.",
    "openai-chat": "A cut reply has the `finish_reason` `length`, or none.",
    "openai-responses": "A whole response has the `status` `completed`.",
    "google-gemini": "A whole reply has the `finish_reason` `STOP`.",
    "bedrock-converse": "A cut reply has the `stopReason` `max_tokens`, or none.",
}


class Cause(Struct):
    """A finding, with the smallest case that shows it."""

    finding: Finding
    result: Result
    cases: list[str]

    @property
    def case(self) -> str:
        return name_of(self.result.plan)


def causes_of(results: Mapping[str, Result]) -> list[Cause]:
    """Return one cause for each check and subject, the gravest first."""
    found = [(finding, name, result) for name, result in results.items() for finding in result.findings]
    causes: dict[tuple[str, str], Cause] = {}
    for finding, name, result in sorted(found, key=lambda one: rank(one[0], one[2])):
        causes.setdefault(finding.key, Cause(finding, result, [])).cases.append(name)
    return list(causes.values())


def rank(finding: Finding, result: Result) -> tuple[int, int, bool]:
    """The gravest comes first, and then the simplest."""
    is_long = any(strike.place == "forever" or strike.drill.kind == "run" for strike in result.plan)
    return SEVERITIES.index(finding.severity), len(result.plan), is_long


def harm_of(finding: Finding) -> str:
    """Return the harm on one line, after the program's own file and line."""
    width = _WIDTH if finding.severity == "failed" else _WIDTH // 2
    harm = shorten(clip(finding.harm, 2 * _WIDTH), width, placeholder=" ...")
    return f"{finding.where.removeprefix(f'{Path.cwd()}/')}: {harm}" if finding.where else harm


def fix_of(finding: Finding, result: Result) -> str:
    """Return the fix, in the terms of the program's own SDK where that has some."""
    if not (result.trace and result.trace.calls):
        return finding.fix
    call = result.trace.calls[0]
    if finding.check == "not-retried" and finding.subject == "failed request":
        client = call.headers.get("user-agent", "").lower()
        return next((fix for name, fix in _RETRIES_BY_CLIENT.items() if name in client), finding.fix)
    if any(strike.drill.topic == "cut reply" and strike.drill.fix == finding.fix for strike in result.plan):
        return f"{finding.fix} {_CUT_BY_API.get(call.api, '')}".rstrip()
    return finding.fix

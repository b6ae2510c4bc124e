"""Put a fix into the terms of the SDK and the API that a program uses."""

import re

from looptape.drills.checks.finding import Finding
from looptape.drills.faults import fixes
from looptape.drills.runner import Result

_BY_CLIENT = {
    fixes.RETRY: {
        r"\bai-sdk/|(anthropic|openai)\w*/js": "Leave `maxRetries` above 0.",
        r"(anthropic|openai)\w*/python": "Leave the client's `max_retries` above 0.",
        r"google-genai.*gl-python": "Give the client `HttpOptions(retry_options=HttpRetryOptions(attempts=3))`.",
        r"botocore": 'Give the client `Config(retries={"mode": "standard"})`.',
        r"aws-sdk-js": "Leave the client's `maxAttempts` above 1.",
    },
    fixes.DEADLINE: {
        r"(anthropic|openai)\w*/python": "The SDK's `timeout` is for one read, and is ten minutes by default.",
        r"google-genai.*gl-python": "The SDK has no `timeout` by default, and one that you give is for one read.",
        r"botocore": "boto3's `read_timeout` is for one read, and each retry starts it again.",
    },
}
"""What to add to a fix, by a regex for the client's user agent. The first that matches counts."""

_BY_API = {
    fixes.WHOLE: {
        "anthropic-messages": "A cut reply has the `stop_reason` `max_tokens`, or none.",
        "openai-chat": "A cut reply has the `finish_reason` `length`, or none.",
        "openai-responses": "A whole response has the `status` `completed`.",
        "google-gemini": "A whole reply has the `finish_reason` `STOP`.",
        "google-interactions": "A whole interaction has the `status` `completed` or `requires_action`.",
        "bedrock-converse": "A cut reply has the `stopReason` `max_tokens`, or none.",
    },
    fixes.BUDGET: {
        "anthropic-messages": "`usage.input_tokens` leaves out the tokens that the cache read and wrote.",
        "openai-chat": "They are in `usage.prompt_tokens`.",
        "openai-responses": "They are in `usage.input_tokens`.",
        "google-gemini": "They are in `usage_metadata.prompt_token_count`.",
        "google-interactions": "They are in `usage.total_input_tokens`, with the steps that the server holds.",
        "bedrock-converse": "`inputTokens` leaves out the tokens that the cache read and wrote.",
    },
    fixes.OVERFLOW: {
        "anthropic-messages": "It is a 400 that says `prompt is too long`, or a 413.",
        "openai-chat": "It has the `code` `context_length_exceeded`, or is a 413.",
        "openai-responses": "It has the `code` `context_length_exceeded`, or is a 413.",
        "google-interactions": "It is a 400 that says `exceeds the maximum number of tokens`. Start a new chain.",
    },
}


def fix_of(finding: Finding, result: Result) -> str:
    """Return a finding's fix, in the program's own terms where it has some."""
    if not (result.trace and result.trace.calls):
        return finding.fix
    call = result.trace.calls[0]
    for_client = _for_client(finding.fix, call.headers.get("user-agent", ""))
    if finding.fix == fixes.RETRY:  # The SDK's own retries are the whole fix, but only where nothing retried.
        return (finding.check == "not-retried" and for_client) or finding.fix
    for_api = _BY_API.get(finding.fix, {}).get(call.api, "")
    return f"{finding.fix} {for_client or for_api}".rstrip()


def _for_client(fix: str, user_agent: str) -> str:
    for pattern, words in _BY_CLIENT.get(fix, {}).items():
        if re.search(pattern, user_agent, re.IGNORECASE):
            return words
    return ""

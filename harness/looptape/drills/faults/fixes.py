"""The fixes that several drills share."""

RETRY = "Send the same request again, with the same history, a limited number of times."
RETRY_STREAM = "The SDK does not retry a response that has begun. Discard what arrived, and send the request again."
WHOLE = "Use a reply only if its stop reason says that it is whole. Otherwise ask again, or tell the caller."
EMPTY = "Check for a reply with no content. Keep it out of the history, and ask again or tell the caller."
PERMANENT = "Do not retry an error that waiting cannot mend. Tell the caller."
OVERFLOW = "On an overflow, shorten the history, keeping calls with their results. Stop if it cannot get shorter."
BY_CALLS = "Decide by the tool calls that a whole reply holds, and not by its stop reason."
BY_TYPE = "Pick a reply's parts by their type, answer every call, and send the reply back unchanged."
TELL = "Answer a call that cannot be run with an error result, so that the model can correct it."
JOIN = "Join all of a stream's deltas as they are, by their index if they have one. Parse only a complete reply."
SKIP = "Pass over the events and chunks that hold nothing you need."
BYTES = "Decode a stream incrementally as UTF-8, and parse an event only when it is complete."
USAGE = "Usage in a stream is a running total. Keep the latest count that is given, and do not add them up."
ALL_TEXT = "Join all the text blocks of an answer, and do not take only the first or the last."
THINKING = "Send every thinking block back unchanged and in its place, also one that is redacted or has no text."
STATUS = "Check that a response with the status 200 holds a finished reply, and not an error."
ERRORS = "Decide on a retry by the status alone. An error's body may not be JSON, and its `retry-after` may be a date."
NAMES = "Take a call's id and name from the first chunk that has them, and join only its arguments."
CHUNKS = "Read every field of every chunk, and every call in it. Act on the reply once, when the stream has ended."
IDS = "Pair a result with a call of the same turn, and give a call that has no id one of your own."
LINES = "In server-sent events, the space after the colon is optional, and a line may end with CR LF."
CAP = "Count every attempt towards a limit, and stop there. If yours is meant to be over 100, skip the case."
BUDGET = "Add up the input tokens in each reply's usage, cached ones too, and stop at a budget under 1,500,000."
RESULT = "Send each result back as it is, as text. Only an exception makes it an error."
CATCH = "Catch what each tool raises, and send it to the model as that call's error result."
WAIT = "Wait for a tool that is still running, and do not start it again."
SHORTEN = "Shorten a long result before it enters the history."
DEADLINE = "Give the whole turn a time limit."
KEEP_RESULTS = "Retry only the request that failed, with the history as it was, so that no tool runs twice."
STOP = "Stop the turn when it is interrupted, and answer each open call with an error result before the next turn."
SAVE = "Save each answer, and each call together with its results, and load them all when the program starts."
KEEP = "Keep each conversation's history to itself, with every answer that its user saw."

TOPICS = {
    RETRY: "failed request",
    RETRY_STREAM: "broken stream",
    WHOLE: "cut reply",
    EMPTY: "empty reply",
    PERMANENT: "permanent error",
    OVERFLOW: "overflow",
    BY_CALLS: "stop reason",
    BY_TYPE: "parts of a reply",
    TELL: "bad call",
    JOIN: "deltas",
    SKIP: "other events",
    BYTES: "wide characters",
    USAGE: "usage",
    THINKING: "thinking",
    STATUS: "failed response",
    ERRORS: "odd error",
    NAMES: "names in chunks",
    CHUNKS: "chunks",
    IDS: "call ids",
    LINES: "event lines",
    BUDGET: "budget",
    RESULT: "tool result",
    CATCH: "tool error",
    WAIT: "slow tool",
    DEADLINE: "stall",
    STOP: "interrupt",
    SAVE: "restart",
    KEEP: "conversation",
}
"""The subject of a finding, by its fix."""

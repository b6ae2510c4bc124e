"""The token weights of each model family. `python -m benchmarks.fit_tokens` writes this file."""

from _looptape_server.model.estimator import Weights

WEIGHTS = {
    "gemini-2": Weights(
        characters=0.039,
        words=0.843,
        long_letters=0.143,
        digits=0.681,
        marks=0.542,
        extra_bytes=0.389,
        request=0.085,
        turns=0.896,
        calls=0,
        thinking=0,
        tool_prompt=0,
        forced_tool=9.884,
        tools=0,
        tool_size=0.443,
        schema_prompt=0,
        schema_size=0.004,
    ),
    "gemini-3": Weights(
        characters=0.039,
        words=0.87,
        long_letters=0.147,
        digits=0.601,
        marks=0.593,
        extra_bytes=0.392,
        request=0,
        turns=1.046,
        calls=15,
        thinking=0,
        tool_prompt=0,
        forced_tool=32.043,
        tools=0,
        tool_size=0.303,
        schema_prompt=0,
        schema_size=0.047,
    ),
}

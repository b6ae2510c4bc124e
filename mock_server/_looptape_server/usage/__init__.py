"""What a request takes and costs. Nothing here knows a provider: each API brings its own weights and cache rules.

`tokens` estimates a request, and `context_window` holds that against the model's limit. The `prompt_cache` splits the
estimate into what was read, written and neither. `cost` prices the result, after a `correction` for what has changed
since a recording was made.
"""

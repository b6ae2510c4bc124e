"""OpenAI's Chat Completions API. Start at `api`."""

"""OpenAI's Responses API. Start at `api`."""

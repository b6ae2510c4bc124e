"""OpenAI, with its two APIs. The modules beside `chat` and `responses` hold what those two share."""

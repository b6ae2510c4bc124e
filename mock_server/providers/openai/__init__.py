"""OpenAI, with its two APIs. The modules beside `chat` and `responses` hold what those two share."""

from looptape.mock_server.providers.openai.chat.api import CHAT
from looptape.mock_server.providers.openai.responses.api import RESPONSES

__all__ = ["CHAT", "RESPONSES"]

"""The APIs that the server imitates, by name."""

from mock_server.apis import anthropic, chat, responses

ANTHROPIC, CHAT, RESPONSES = anthropic.API, chat.API, responses.API
APIS = {api.name: api for api in (ANTHROPIC, CHAT, RESPONSES)}

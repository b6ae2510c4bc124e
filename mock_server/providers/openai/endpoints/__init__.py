"""OpenAI's endpoints that applications hit on their way to a model, answered with no script."""

from looptape.mock_server.providers.endpoints import EndpointTable
from looptape.mock_server.providers.openai.endpoints import batches, files, lookups, media, stored

ENDPOINTS = EndpointTable(lookups.endpoints, stored.endpoints, files.endpoints, batches.endpoints, media.endpoints)

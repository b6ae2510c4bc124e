"""OpenAI's endpoints that applications hit on their way to a model, answered with no script."""

from _looptape_server.providers.endpoints import EndpointTable
from _looptape_server.providers.openai.endpoints import batches, lookups, media, stored

ENDPOINTS = EndpointTable(lookups.endpoints, stored.endpoints, batches.endpoints, batches.endpoints, media.endpoints)

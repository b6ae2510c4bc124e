"""The endpoints that applications hit on their way to a model, answered with no script."""

from mock_server.endpoints import batches, files, lookups, stored
from mock_server.endpoints.table import Endpoints

ENDPOINTS = Endpoints(lookups.endpoints, stored.endpoints, files.endpoints, batches.endpoints)

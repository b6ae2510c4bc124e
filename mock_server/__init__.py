"""A local server that answers the Anthropic and OpenAI SDKs from cassettes.

The names here are public. The modules below are not.
"""

from mock_server.call import Call, Request
from mock_server.cassette.document import CassetteError
from mock_server.problem import Problem
from mock_server.server import MockServer, start

__all__ = ["Call", "CassetteError", "MockServer", "Problem", "Request", "start"]

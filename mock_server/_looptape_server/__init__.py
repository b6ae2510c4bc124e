"""A local server that answers the providers' SDKs from cassettes. It imports no SDK and no pytest.

`net` takes a request off the socket, and `engine` sees it through: its API in `providers` reads it, `checks` judges
it, `matching` finds its reply in the `cassette`, and the API renders that. `recording` writes new cassettes.
"""

from _looptape_server.cassette.document import CassetteError
from _looptape_server.history.call import Call, Request
from _looptape_server.model.problem import Problem
from _looptape_server.server import MockServer, start

__all__ = ["Call", "CassetteError", "MockServer", "Problem", "Request", "start"]

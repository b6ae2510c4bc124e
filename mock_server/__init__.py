"""A local server that answers the providers' SDKs from cassettes. It imports no SDK and no pytest.

`net` takes a request off the socket, and `engine` sees it through: its API in `providers` reads it, `checks` judges
it, `matching` finds its reply in the `cassette`, and the API renders that. `recording` writes new cassettes.
"""

from looptape.mock_server.cassette.document import CassetteError
from looptape.mock_server.model.call import Call, Request
from looptape.mock_server.model.problem import Problem
from looptape.mock_server.server import MockServer, start

__all__ = ["Call", "CassetteError", "MockServer", "Problem", "Request", "start"]

if __name__ == "mock_server":  # Imported from a checkout, under its old name.
    from looptape.harness.old_names import resolve

    resolve(__name__, __file__)

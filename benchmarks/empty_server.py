"""looptape's HTTP server with a handler that does nothing: what a request costs before any of looptape's work."""

import sys
import threading

from mock_server.edges.listener import Listener
from mock_server.messages import json_answer

Listener(lambda incoming: json_answer({}), port=int(sys.argv[1]))
threading.Event().wait()

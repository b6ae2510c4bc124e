"""looptape's HTTP server with a handler that does nothing: what a request costs before any of looptape's work."""

import sys
import threading

from _looptape_server.model.http import json_response
from _looptape_server.net.listener import Listener

Listener(lambda incoming: json_response({}), port=int(sys.argv[1]))
threading.Event().wait()

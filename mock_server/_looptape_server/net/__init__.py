"""The only sockets and clocks.

One `event_loop` thread serves every `listener` of a process. A listener reads a request whole and asks its handler,
and then `delivery` sends the response, or `upstream` relays the request. `websocket` and `upstream_socket` do so for
each message of a WebSocket, and `tunnel` passes a live one through. `access` says who may call, and `control`
answers the routes under /_looptape/. `forks` keeps all this working in a test that forks, and `termination` lets a
recording be kept when the process is told to end.
"""

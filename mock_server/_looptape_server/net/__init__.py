"""The only sockets and clocks.

One `event_loop` thread serves every `listener` of a process. A listener reads a request whole and asks its handler,
and then `delivery` sends the response, or `upstream` relays the request. `access` says who may call, and `control`
answers the routes under /_looptape/. `clock` and `forks` keep all this working in a test that freezes time or forks.
"""

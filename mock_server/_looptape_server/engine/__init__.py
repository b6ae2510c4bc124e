"""Everything between a request's last byte and its response's first, written once for every API.

`engine.handle` routes a request. `ModelCall.run` shows the whole way of a call to a model, and `OtherRequest.run` that
of any other request. `respond` turns a reply into a response, `faults` breaks it if the cassette says so, and `relay`
takes over where a recording needs the upstream. On the way, `context_window` may refuse a call,
`prompt_cache` works out what it reads, `reply_function` runs the user's code, `background` queues a response, and
`waiting` keeps a replay from sleeping. All of it reads one `State`, and writes to its `log`.

Nothing here touches a socket, so `preview` and `vcr_import` can run an engine on requests that they read from a file.
"""

"""See one request through, from its route to its response.

`engine` gives a request to a `model_call` or to `other_request`. A model call takes its steps in order: it is read into
the `history`, matched, put before the `judge`, and answered by `respond`, or by `relay` while recording. `state` holds
all that lasts from one request to the next, and the `log` is the part of that which people see.
"""

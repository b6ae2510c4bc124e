"""Gather a new cassette from the calls of a run, and save it.

The engine asks the `Recorder` whether a request goes upstream, and tells it of each response, relayed or replayed.
`destination` says where a request goes and with which key. `entries` turns a response into a reply, and the `draft`
holds it. At the end, the `writer` makes text of the draft, with `sharing` for what repeats and `varying` for
what may vary, and `saving` puts that on disk.

An accepted change first has to pass the `review`. `merge` then keeps the rest of the file as it was, and `summary`
says what has changed.
"""

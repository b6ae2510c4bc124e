"""Gather a new cassette from the calls of a run, and save it.

The engine asks a `Recorder` whether a request goes upstream, and tells it of each response, relayed or replayed. There
are two kinds. The one in `live` relays: `destination` says where a request goes and with which key, and `entries` turns
the response into a reply. Those in `rewriting` relay nothing: they accept a change that passes the `review`, or learn
what varies, and `summary` says what they did.

Either kind fills a `draft`. At the end, the `writer` makes text of it, with `sharing` for what repeats and `varying`
for what may vary. `merge` keeps the lines that have not changed, and `saving` puts the result on disk.
"""

"""The inspector: one page that shows a running server, a cassette, or the tests of a pytest run.

A `feed` digests the log: `threads` sorts its calls into conversations, `history` finds what a call has rewritten,
`costs` adds up the tool results, `views` and `attachments` make what the page shows, and `raw` keeps the JSON. `live`
serves that to an open page, and `sessions` writes it into a file. `page` puts the page together from the `assets`.
"""

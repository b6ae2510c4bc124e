"""The servers that copy OpenAI's APIs.

Each module in `tables/` fills in one `Table`, which says how its server differs. `apis` derives from that a `Provider`,
and an `Api` for Chat Completions and for Responses. Those keep the names of OpenAI's, so one cassette plays on all of
them. `addresses` finds the server that a request is for. `replies` writes its responses, and `rules` holds the checks
that several tables share.
"""

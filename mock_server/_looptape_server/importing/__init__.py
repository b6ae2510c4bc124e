"""Make cassettes of files that other programs wrote.

`files` decodes a file, and `formats` tells by its content what it is. A vcrpy cassette holds whole requests and
responses, so `vcr_import` makes a recording of it. Everything else holds only what was said, and becomes a script.

A reader turns such a file into a `transcript` for each conversation. The readers are `messages`, `claude_code`, `codex`
and `traces`, which takes its spans from `otlp` and their content from `conventions`. They leave the providers' own
forms to the APIs' readers of requests. Where a file has one entry for each call, `threads` finds the calls that belong
together. `choice` then picks among the conversations, and `script` writes their replies, with a comment on each id
that `carried` traces to a result. `convert` takes these steps in order.
"""

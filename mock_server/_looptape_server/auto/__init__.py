"""Make up a reply that fits a request, and the same one each time.

`answers` chooses the form that the request demands. `values` fills a JSON schema, with `strings` for its text.
`writing` spells such a reply as a cassette does, for a draft or for an error that offers one to paste.
"""

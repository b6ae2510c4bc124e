"""Bytes and JSON, with no knowledge of any API.

`json_values` parses JSON and reads values of unknown shape. `events` has a stream as a list of events, and the
interface of a codec, which frames them as bytes. `sse` and `aws_events` are two such codecs.
"""

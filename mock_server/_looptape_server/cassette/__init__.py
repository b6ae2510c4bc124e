"""The cassette file format, and nothing else: `matching` chooses a reply, and `recording` gathers new ones.

Reading goes from bytes to values. `document` parses the YAML and keeps the line of each value, and `typos` explains
what does not parse. A `node` is one of those values, with methods that check its type or fail with its file and line.
`load` walks the nodes to build a `Cassette`, and leaves each kind of entry to its own module: `replies` for the keys
that people write, `recorded` for those that the recorder adds, `exchanges` for other endpoints, `references` for
`$from`, and `ignore`.

Three modules keep a recording short and editable, each with a function for either direction: `template` takes the
readable keys out of a response, `packing` stores a stream as references into that response, and `side_files` moves
large base64 values out of the YAML. `yaml_writer` writes the text, and `leaks` searches a file for secrets.
"""

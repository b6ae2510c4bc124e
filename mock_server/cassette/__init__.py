"""The cassette format: loading, choosing a reply, comparing requests, scrubbing and saving."""

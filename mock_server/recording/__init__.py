"""Recording: relay calls to an upstream, and write what it answers as a cassette."""

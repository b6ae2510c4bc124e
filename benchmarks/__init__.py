"""`make bench`: looptape beside its peers, on loopback, interleaved in one run."""

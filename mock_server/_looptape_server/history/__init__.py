"""What the server knows of the calls so far. Each call repeats the one before, and here that costs nothing twice.

A call meets three things as it arrives:

- `bodies` keeps each item of history once, as bytes and decoded. An item that comes again is the same object.
- `readings` finds, by those objects, the earlier reading that this one can go on from. The API then reads, the rules
  check and the estimate counts only the items that are not settled yet.
- `places` says which conversation, turn, step and attempt the call is. The matcher, the prompt cache, the inspector,
  the assertions and the drills all take that from the `call`.

`cache_breaks` compares two calls, to say where the later one left the cached prefix.
"""

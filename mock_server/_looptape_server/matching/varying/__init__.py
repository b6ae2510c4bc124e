"""Values that differ from run to run, such as ids, clocks and folders.

A recorded text is read as literal text with values in it. The `kinds`, among them the `clock`, say where such a value
stands and what may stand there today. `pairing` walks a recorded request beside today's: all literal text must be
equal, and each value is paired with today's in the `bindings`. `carry` then puts today's values into a reply.
A value whose `looks` are not those of the recorded one is a change.

A scrubbed secret leaves one of the `marks`. A recording notes the `origins` of those in a reply, which `secrets` fills.

Where the walk stops at a difference that looks generated, `learn` writes a pattern for it. Both `learn` and `carry`
tell an id from an amount by the `labels`. `reconcile` takes today's request as a whole but keeps the recorded values,
which leaves only the real changes, to accept or to show.
"""

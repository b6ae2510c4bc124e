"""Which reply a call gets.

The `Player` gives a call the first reply that is not used up and that fits: a scripted one by its `conditions`, and a
recorded one by its request. `recordings` finds that: `comparison` leaves out what is harmless, and `varying` pairs the
values that differ on every run. A `cursor` holds how far the cassette has been played. If nothing fits,
`misses` words the reason, and `difference` shows how the request differs from the nearest recording.
`exchange_player` replays the requests that are not model calls.
"""

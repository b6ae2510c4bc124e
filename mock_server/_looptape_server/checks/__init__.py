"""What can be wrong with a request, in the terms that all APIs share.

`rules` is the table that each API fills with what its provider refuses, and `pairing`, `owed_results` and `schemas`
help to write those rules. The others look for mistakes that no provider refuses: `replayed_turns` for a served turn
that came back changed, `script_fit` for a scripted reply that no model would have given, and `cache_rewrites`.
"""

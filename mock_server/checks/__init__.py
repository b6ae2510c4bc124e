"""What can be wrong with a request, in the terms that all APIs share.

`rules` is the table that each API fills with what its provider refuses, and `pairing` and `schemas` help to write
those rules. The other two look for mistakes that no provider refuses: `replayed_turns` for a served turn that came
back changed, and `script_fit` for a scripted reply that no model would have given.
"""

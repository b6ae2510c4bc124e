"""What the releases promised. These tests and their cassettes are not edited to follow a change.

`cassettes/` holds recordings in format 1 by 0.1.0, and `cassettes/format-2/` recordings by 0.2.0. Their upstream was a
scripted server, and no model. If a test fails, the change would break a user's cassette or test. The tests use public
names only, and no other test module.
"""

"""These tests hold what the release 5b40a9d promised. They are never edited to follow a change.

If one fails, the change would break a user's cassette or test. They use public names only, and no other test module.
"""

"""A session with a real, small model: `make record-local` records it, and a test replays it."""

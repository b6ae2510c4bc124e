"""The inspector: one page that shows a running server, a cassette, or the tests of a pytest run."""

from mock_server.inspector.live import answer

__all__ = ["answer"]

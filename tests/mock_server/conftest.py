import tempfile

import pytest


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Where the cassette goes. A recording that is kept aside goes beside its folder."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "cassettes").mkdir()
    return tmp_path / "cassettes" / "session.yaml"

"""Find the secrets that a test's parameters put into its id."""

import os
import re
from contextlib import suppress

import pytest

from looptape.plugin import settings


def secrets_in_id(item: pytest.Item) -> list[str]:
    """Return the secret parts of a test's id, as they are spelled there. A parameter's name counts as its label."""
    if not hasattr(item, "callspec"):
        return []
    from _looptape_server.redaction.scrubber import Scrubber

    scrubber = Scrubber()
    scrubber.learn_environment(os.environ)
    for pattern in [*settings.redact_patterns(item.config), *marker_patterns(item)]:
        with suppress(re.error):  # The test's tape reports it.
            scrubber.add([re.compile(pattern)])
    secrets = [item.callspec.id[start:end] for start, end, _ in scrubber.find(item.callspec.id)]
    for name, value in item.callspec.params.items():
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        if isinstance(text, str):
            for start, end, _ in scrubber.find_in_member({name: text}, name):
                secrets.append(text[start:end].encode("unicode_escape").decode())
    return sorted((secret for secret in secrets if secret in item.callspec.id), key=len, reverse=True)


def marker_patterns(item: pytest.Item) -> list[str]:
    """Return the marker's `redact`, which must hold even if the test ends before it has a tape."""
    from _looptape_server.server import as_entries

    marker = item.get_closest_marker("cassette")
    patterns = as_entries(marker.kwargs.get("redact")) if marker else []
    return [pattern for pattern in patterns if isinstance(pattern, str)]

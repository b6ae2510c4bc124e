"""The scrubber for a cassette."""

import os

from _looptape_server.cassette.load import Cassette
from _looptape_server.providers.registry import secret_fields
from _looptape_server.redaction.scrubber import Scrubber


def scrubber_for(cassette: Cassette) -> Scrubber:
    """Return a scrubber that knows the providers' fields, and the secrets of this cassette and of the environment."""
    scrubber = Scrubber(fields=secret_fields())
    scrubber.learn_environment(os.environ)
    teach(scrubber, cassette)
    return scrubber


def teach(scrubber: Scrubber, cassette: Cassette) -> None:
    """Give a scrubber a cassette's `redact` patterns, and any credentials that its requests hold in clear."""
    scrubber.add(cassette.redact)
    for reply in cassette.replies:
        if reply.request:
            scrubber.learn_fields(reply.request.settings)
    for exchange in cassette.exchanges:
        scrubber.learn_fields(exchange.request)

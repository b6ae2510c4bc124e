"""All that `harness` uses of the server, beside its public names and the values in `model` and `wire`.

An import contract keeps `harness` to this list, so whatever is not here can change without a look at it.
"""

from looptape.mock_server.cassette.document import MissingCassette
from looptape.mock_server.cassette.leaks import IN_ATTACHMENT, lint_cassette
from looptape.mock_server.cassette.load import LOAD_COUNTS, Cassette, Source, is_recording, load
from looptape.mock_server.cassette.recorded import recorded_error
from looptape.mock_server.cassette.secrets import scrubber_for
from looptape.mock_server.cassette.yaml_writer import yaml_member
from looptape.mock_server.core import Core, listening_ports, open_recorders
from looptape.mock_server.engine.preview import preview
from looptape.mock_server.engine.relay import pass_through
from looptape.mock_server.engine.vcr_import import NothingToImport, import_vcr
from looptape.mock_server.inspector.page import PAGE_MARK
from looptape.mock_server.inspector.sessions import (
    calls_session,
    cassette_page,
    drills_page,
    for_page,
    server_session,
    tests_page,
)
from looptape.mock_server.matching.conditions import holds, unmet_condition
from looptape.mock_server.matching.difference import shared_length
from looptape.mock_server.net.access import check_cors, is_loopback
from looptape.mock_server.net.control import described_calls
from looptape.mock_server.net.event_loop import is_server_thread
from looptape.mock_server.net.forks import fork_safe_lock
from looptape.mock_server.net.listener import Listener
from looptape.mock_server.providers.interface import Api, Oddity
from looptape.mock_server.providers.registry import APIS, check_rule_ids, find_route, proper_path, providers, refusal
from looptape.mock_server.recording.destination import Destination, check_origin
from looptape.mock_server.recording.recorder import Recorder
from looptape.mock_server.recording.saving import locked, write_report
from looptape.mock_server.recording.summary import Update, summarize
from looptape.mock_server.redaction.messages import hiding, remembering_secrets, without_secrets
from looptape.mock_server.redaction.scrubber import PLACEHOLDER_KEY, Scrubber
from looptape.mock_server.redaction.spans import REDACTED
from looptape.mock_server.server import as_entries, core_of
from looptape.mock_server.standalone import Standalone

__all__ = [
    "APIS",
    "IN_ATTACHMENT",
    "LOAD_COUNTS",
    "PAGE_MARK",
    "PLACEHOLDER_KEY",
    "REDACTED",
    "Api",
    "Cassette",
    "Core",
    "Destination",
    "Listener",
    "MissingCassette",
    "NothingToImport",
    "Oddity",
    "Recorder",
    "Scrubber",
    "Source",
    "Standalone",
    "Update",
    "as_entries",
    "calls_session",
    "cassette_page",
    "check_cors",
    "check_origin",
    "check_rule_ids",
    "core_of",
    "described_calls",
    "drills_page",
    "find_route",
    "for_page",
    "fork_safe_lock",
    "hiding",
    "holds",
    "import_vcr",
    "is_loopback",
    "is_recording",
    "is_server_thread",
    "lint_cassette",
    "listening_ports",
    "load",
    "locked",
    "open_recorders",
    "pass_through",
    "preview",
    "proper_path",
    "providers",
    "recorded_error",
    "refusal",
    "remembering_secrets",
    "scrubber_for",
    "server_session",
    "shared_length",
    "summarize",
    "tests_page",
    "unmet_condition",
    "without_secrets",
    "write_report",
    "yaml_member",
]

"""Turn a file into a script: read it, pick its conversation, and write that."""

from collections.abc import Sequence
from pathlib import Path

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.secrets import scrubber_for
from _looptape_server.importing.choice import choose
from _looptape_server.importing.files import Unreadable
from _looptape_server.importing.formats import read_conversations
from _looptape_server.importing.script import Script, write_script
from _looptape_server.redaction.messages import hiding


def script_from(file: Path, data: bytes, wanted: Sequence[str] = ()) -> Script | None:
    """Return the script of the conversation in a file's data, or None for a vcrpy cassette. Raises CassetteError.

    `wanted` has the numbers or ids of the conversations to take, where there are several.
    """
    scrubber = scrubber_for(Cassette())
    # A text that is shortened for a comment or a message must lose its secrets first.
    with hiding(lambda: scrubber):
        try:
            source = read_conversations(data, scrubber)
            if source is None:
                return None
            return write_script(source, choose(source.transcripts, wanted), file.name, scrubber)
        except Unreadable as error:
            raise CassetteError(f"{file}: {error}") from None

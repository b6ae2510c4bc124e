"""The steps that a hint may name, in the words of the place where the user is."""

from msgspec import Struct


class NextSteps(Struct, frozen=True, kw_only=True):
    """How the user takes each step. All but `add_cassette` follow the word "with"."""

    accept: str
    learn: str
    record_changed: str
    record_missing: str
    add_cassette: str
    """A whole sentence."""


IN_CODE = NextSteps(
    accept='`record="accept"`',
    learn='`record="learn"`',
    record_changed='`record="changed"`',
    record_missing='`record="missing"`',
    add_cassette="Pass a cassette to `Tape(...)` or `MockServer(...)`, or add a reply with its `reply(...)`.",
)

IN_PYTEST = NextSteps(
    accept="`--tape-accept`",
    learn="`--tape-learn`",
    record_changed="`--tape-record=changed`",
    record_missing="`--tape-record=missing`",
    add_cassette='Mark the test with `@pytest.mark.cassette("name.yaml")`, or add a reply with `tape.reply(...)`.',
)
"""For a test whose marker names the cassette."""

IN_PYTEST_UNMARKED = NextSteps(
    accept="`--tape-accept`, once the `cassette` marker names the file",
    learn="`--tape-learn`, once the `cassette` marker names the file",
    record_changed="`--tape-record=changed`, once the `cassette` marker names the file",
    record_missing="`--tape-record=missing`, once the `cassette` marker names the file",
    add_cassette=IN_PYTEST.add_cassette,
)
"""For any other test. The flags do not reach a cassette that `tape.load` adds."""

ON_RUN = NextSteps(
    accept="`--record accept`",
    learn="`--record learn`",
    record_changed="`--record changed`",
    record_missing="`--record missing`",
    add_cassette="Write a reply in the cassette.",
)
"""For `looptape run`."""

ON_OTHER_COMMANDS = NextSteps(
    accept="`looptape run CASSETTE --record accept -- COMMAND`",
    learn="`looptape run CASSETTE --record learn -- COMMAND`",
    record_changed="`looptape run CASSETTE --record changed -- COMMAND`",
    record_missing="`looptape record CASSETTE -- COMMAND`",
    add_cassette=ON_RUN.add_cassette,
)
"""For the commands that have no `--record`."""

"""A value that may vary is still a change where it is no clock, id, folder or secret of today's."""

import random
import string
import sys
import tempfile
import time
import uuid
from datetime import date, datetime, timedelta, timezone

import freezegun
import pytest
import time_machine

from _looptape_server.matching.varying.looks import id_looks_like
from looptape import MockServer, Tape
from tests.support.varying import record_echo, record_result, say, tell

TOKEN = "FAKEtoken0123456789abcdef"
BROKEN_TOKENS = ["None", "undefined", "", "{settings.api_token}", "${API_TOKEN_V2}", "<your-token-here>"]
BROKEN_TOKENS += ["<Secret object at 0x7f3a2c1d>", "SecretStr('**********')", "settings.api_token", "[object Object]"]


def is_refused(path, text):
    with MockServer(path) as server:
        say(server, text)
    return server.calls[0].status == 400


@pytest.mark.parametrize(
    ("recorded", "today"),
    [
        (lambda: date.today(), lambda: "1970-01-01"),
        (lambda: date.today(), lambda: date.today() - timedelta(days=2)),
        (lambda: f"{datetime.now():%H:%M}", lambda: f"{datetime.now() + timedelta(minutes=10):%H:%M}"),
        (lambda: int(time.time()), lambda: 1_500_000_000),
        (lambda: f"amount: {int(time.time())}", lambda: f"amount: {int(time.time()) + 20}"),
        (uuid.uuid4, lambda: uuid.UUID(int=0)),
        (uuid.uuid4, lambda: uuid.UUID(int=2**128 - 1)),
        (uuid.uuid4, lambda: uuid.UUID(int=1, version=4)),
        (uuid.uuid4, lambda: uuid.uuid5(uuid.NAMESPACE_DNS, "a")),
        (lambda: uuid.UUID(int=0), uuid.uuid4),
        (lambda: uuid.uuid5(uuid.NAMESPACE_DNS, "a"), lambda: uuid.uuid5(uuid.NAMESPACE_DNS, "b")),
        (lambda: f"{tempfile.gettempdir()}/tmpab12cd34", lambda: "/tmp"),
        (lambda: f"{tempfile.gettempdir()}/tmpab12cd34", lambda: sys.prefix),
        (lambda: sys.prefix, lambda: f"{tempfile.gettempdir()}/tmpab12cd34"),
        *((lambda: f"Bearer {TOKEN}", lambda broken=broken: f"Bearer {broken}") for broken in BROKEN_TOKENS),
    ],
)
def test_a_broken_value_is_a_change(path, monkeypatch, recorded, today):
    monkeypatch.chdir(sys.prefix)
    text = f"See {recorded()} now"
    record_echo(path, text)
    assert not is_refused(path, text)
    assert is_refused(path, f"See {today()} now")


def test_the_miss_for_a_wrong_date_does_not_advise_ignoring_dates(path):
    record_echo(path, f"Today is {date.today()}.")
    with pytest.raises(AssertionError, match="today's clock") as caught, Tape(path) as tape:
        say(tape, "Today is 1970-01-01.")
    assert "ignore:" not in str(caught.value)


@pytest.mark.parametrize("freeze", [freezegun.freeze_time, time_machine.travel])
@pytest.mark.parametrize("while_recording", [False, True])
def test_a_frozen_clock_is_todays_across_midnight(path, freeze, while_recording):
    before_midnight = datetime(2024, 2, 29, 23, 59, 58, tzinfo=timezone.utc)
    with freeze(before_midnight if while_recording else datetime.now(timezone.utc)):
        record_echo(path, f"It is {datetime.now(timezone.utc):%Y-%m-%d %H:%M:%S}.")
    with Tape(path) as tape, freeze(before_midnight + timedelta(seconds=5)):
        assert say(tape, "It is 2024-02-29 23:59:58.") == "You said: It is 2024-02-29 23:59:58."


@pytest.mark.parametrize(
    ("text", "recorded", "learned", "fine", "broken"),
    [
        ("Created job %s", "9fKx2LmQ1", "Zp3Rt9Wb77", "QwZxKrTbN", ["None", "undefined", "NotFound", "7"]),
        ("Job %s.", "k3x9q2mz", "p7w1v8rt", "40917263", ["rejected", "canceled", "00000000"]),
        ('{"id": %s, "owner": {"id": %s}}', (7, 3), (8, 3), (3, 3), [(9, 4)]),
        ('{"id": %s, "items": [{"id": %s}]}', (3, 7), (3, 8), (3, 9), [(4, 9)]),
    ],
)
def test_a_learned_id_accepts_only_its_like_in_its_place(path, text, recorded, learned, fine, broken):
    record_result(path, text % recorded)
    with Tape(path, record="learn") as tape:
        tell(tape, text % learned)
    with Tape(path) as tape:
        tell(tape, text % fine)
    for value in broken:
        with pytest.raises(AssertionError, match="request-changed"), Tape(path) as tape:
            tell(tape, text % value)


def test_a_pattern_that_was_written_for_words_takes_words(path):
    record_echo(path, "Hello alice")
    path.write_text(path.read_text().replace("vary:\n", "vary:\n  patterns: [{id: 'Hello (\\w+)'}]\n"))
    with Tape(path) as tape:
        assert say(tape, "Hello robert") == "You said: Hello robert"


@pytest.mark.parametrize(
    ("alphabet", "most"),
    [
        (string.digits, 0),
        ("0123456789abcdef", 0),
        (string.ascii_lowercase + string.digits, 19),
        (string.ascii_letters + string.digits, 19),
    ],
)
def test_a_random_id_is_practically_never_refused(alphabet, most):
    dice = random.Random(0)
    ids = ["".join(dice.choices(alphabet, k=8)) for _ in range(200_001)]
    assert list(map(id_looks_like, ids, ids[1:])).count(False) <= most

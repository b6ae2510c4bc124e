"""Values that differ on every run are paired with the recorded ones, and a real change is still reported."""

import json
import random
import re
import tempfile
import time
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from _looptape_server.cassette.load import load
from looptape import CassetteError, MockServer, Tape
from tests.support.service import HelpDesk, model, run
from tests.support.upstream import recording
from tests.support.varying import ANOTHER_DAY, on_another_day, record_echo, record_result, say, tell
from tests.support.wire import CHAT, MESSAGES, Raw, body_for, both_forms, every_api, rules_of, sdk_of


def help_desk(server, api, desk, **options):
    return run(server, api, desk.tools, desk.system, **options)


@every_api
@both_forms
def test_a_service_with_row_ids_uuids_and_clocks_replays_on_another_day(path, api, stream):
    with recording(path, model()) as server:
        help_desk(server, api, HelpDesk(), stream=stream)
    with on_another_day(), Tape(path) as tape:  # The same row ids, so there is nothing to learn.
        help_desk(tape, api, desk := HelpDesk(now=ANOTHER_DAY), stream=stream)
    assert desk.noted() == [(1, 1, 1)]

    with on_another_day(), Tape(path, record="learn") as tape:
        help_desk(tape, api, HelpDesk(5, 9, ANOTHER_DAY), stream=stream)
    with on_another_day(), Tape(path) as tape:
        answer = help_desk(tape, api, desk := HelpDesk(70, 31, ANOTHER_DAY), stream=stream)
        tape.assert_replay_order()
    assert desk.noted() == [(31, 70, 1)], "the two ids that were both 1 are told apart, and the priority stays"
    [(token,)] = desk.db.execute("select token from tickets where id = 31")
    assert answer == f"Step 1 is done: ticket 31 ({token}) was opened at {ANOTHER_DAY.isoformat()}."


def test_any_meaningful_word_or_number_that_changes_is_reported(path):
    with recording(path, model()) as server:
        help_desk(server, CHAT, HelpDesk())
    with Tape(path, record="learn") as tape:
        help_desk(tape, CHAT, HelpDesk(5, 9))
    with Tape(path) as tape:
        help_desk(tape, CHAT, HelpDesk(70, 31))
    requests, cassette = [call.request for call in tape.calls], load(path)
    meaningful = re.compile(r"help|desk|12|shops|Refunds|5(?= days)|2031|18(?=:00\.)|Ada|credit|250|status|open|Noted")
    dice = random.Random(0)
    for _ in range(150):
        *before, last = json.loads(json.dumps(requests[: dice.randint(1, len(requests))]))
        message = dice.choice([one for one in last["messages"] if meaningful.search(one.get("content") or "")])
        spans = list(meaningful.finditer(message["content"]))
        found = dice.choice(
            [one for one in spans if not re.search(r"[\w:.-]", one.string[one.start() - 1]) or not one.start()] or spans
        )
        new = str(int(found[0]) + dice.randint(1, 5)) if found[0].isdecimal() else dice.choice(["other", "closed"])
        message["content"] = found.string[: found.start()] + new + found.string[found.end() :]
        with MockServer(cassette) as server:
            assert [Raw(server.url, CHAT, body).status for body in (*before, last)] == [200] * len(before) + [400]
        assert rules_of(server)[0] == "request-changed"


@pytest.mark.parametrize("new_id", [lambda: str(uuid.uuid4()), lambda: f"job-{random.getrandbits(48):012x}"])
def test_the_wrong_one_of_two_ids_is_a_change(path, new_id):
    def jobs(server, which):
        ids = []
        tools = {"start": lambda: ids.append(new_id()) or {"id": ids[-1]}, "last": lambda: f"Running: {ids[which]}"}
        return run(server, MESSAGES, tools)

    with recording(path, [{"tool_use": {"name": name}} for name in ("start", "start", "last")] + ["Fine"]) as server:
        jobs(server, 1)
    with Tape(path, record="learn") as tape:
        jobs(tape, 1)
    with Tape(path) as tape:
        assert jobs(tape, 1) == "Fine"
    for mode in ("none", "learn"):
        with pytest.raises(AssertionError, match="request-changed"), Tape(path, record=mode) as tape:
            jobs(tape, 0)


def test_a_stale_id_and_two_constant_uuids_that_swap_are_changes(path):
    one, other = str(uuid.uuid4()), str(uuid.uuid4())
    with recording(path, ["a", "b"]) as server:
        say(server, f"From {one} to {other}")
        say(server, f"Check {one}")
    with MockServer(path) as server:
        assert "request-changed" in say(server, f"From {other} to {one}")
        assert say(server, f"From {uuid.uuid4()} to {other}") == "a"
        assert f"has the id {one} where" in say(server, f"Check {one}")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%B %d, %Y", "%d %b %Y", "%A, %B %d", "%B %Y"),
        *("%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%d %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"),
        *("%H:%M", "%I:%M %p", "%Y%m%dT%H%M%S", "%Y-%m-%d (%A)", "%s", "%s123"),
        *("%Y%m%dT%H%M%SZ", "%Y-%m-%d_%H-%M-%S", "%d/%b/%Y:%H:%M:%S", "%b %d %H:%M:%S", "%A %d %B"),
    ],
)
def test_the_clock_varies_in_its_common_spellings(path, form):
    now, later = datetime.now().astimezone(), ANOTHER_DAY.astimezone()
    record_echo(path, f"It is {now:{form}}, friend.")
    with on_another_day(), Tape(path) as tape:
        assert say(tape, f"It is {later:{form}}, friend.") == f"You said: It is {later:{form}}, friend."


@pytest.mark.parametrize(
    ("hours", "form"),
    [(14, "%Y-%m-%dT%H:%M:%S%z"), (-12, "%Y-%m-%d %H:%M:%S.%f%z"), (-8, "%I:%M %p PST"), (9, "%H:%M:%S GMT%z")],
)
def test_the_clock_varies_in_a_zone_that_it_names(path, hours, form):
    zone = timezone(timedelta(hours=hours))
    record_echo(path, f"It is {datetime.now(zone):{form}}.")
    later = f"It is {ANOTHER_DAY.astimezone(zone):{form}}."
    with on_another_day(), Tape(path) as tape:
        assert say(tape, later) == f"You said: {later}"


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%B %d, %Y", "%H:%M:%S", "%s"])
def test_any_other_date_is_data(path, form):
    record_echo(path, f"Due {ANOTHER_DAY:{form}}.")
    with MockServer(path) as server:
        assert "request-changed" in say(server, f"Due {ANOTHER_DAY + timedelta(days=1, hours=1):{form}}.")


def test_the_working_home_and_temporary_folders_may_move(path, tmp_path, monkeypatch):
    def move_to(name):
        home, temp = tmp_path / f"{name}-home", tmp_path / f"{name}-temp"
        for folder in (home / "project", temp):
            folder.mkdir(parents=True)
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.chdir(home / "project")
        monkeypatch.setattr(tempfile, "tempdir", str(temp))
        return f"Read {Path.cwd()}/a.py, {home}/.config and {tempfile.mkdtemp()}/out.txt."

    record_echo(path, move_to("ada"))
    assert "ada-home" not in path.read_text()
    text = move_to("bob")
    with MockServer(path) as server:
        assert "request-changed" in say(server, text.replace("/a.py", "/sub/a.py"))
        assert say(server, text) == f"You said: {text}"


@every_api
def test_fields_that_never_reach_the_model_vary(path, api):
    def send(server, value):
        fields = {"metadata": {"user_id": value}} if api == MESSAGES else {"prompt_cache_key": value, "user": value}
        return Raw(server.url, api, body_for(api, **fields)).status

    with recording(path, ["Hi"]) as server:
        send(server, "one")
    with Tape(path) as tape:
        assert send(tape, "two") == 200


def test_what_ignore_matches_is_carried_where_it_has_one_partner(path):
    ignore = [{"regex": r"ref-\w+"}]
    record_echo(path, "ref-aa and ref-bb, ref-bb", ignore=ignore)
    with Tape(path, ignore=ignore) as tape:
        assert say(tape, "ref-cc and ref-dd, ref-ee") == "You said: ref-cc and ref-bb, ref-bb"


def test_a_cassette_in_format_1_pairs_nothing(path):
    one, other = uuid.uuid4(), uuid.uuid4()
    record_echo(path, f"See {one}")
    path.write_text(re.sub(r"(?s)looptape: 2.*?replies:", "looptape: 1\nreplies:", path.read_text()))
    with MockServer(path) as server:
        assert "request-changed" in say(server, f"See {other}")
    with Tape(path, ignore=[{"regex": "[0-9a-f-]{36}"}]) as tape:
        assert say(tape, f"See {other}") == f"You said: See {one}"


def test_each_run_of_a_repeating_cassette_has_its_own_ids(path):
    record_echo(path, f"See {uuid.uuid4()}")
    with Tape(path, play="repeat") as tape:
        for id in (uuid.uuid4(), uuid.uuid4()):
            assert say(tape, f"See {id}") == f"You said: See {id}"


GENERATED = [
    ('{"id": "T-%s"}', "48151623", "90210777", "11111234"),
    ("agentId: %s (use it)", "a3f9c1d", "b77e204", "0c0ffee"),
    ("Created req_%s.", "9fKx2LmQ7pZa", "Tq81bVn3XcRe", "Lm0pQ9rSt2Uv"),
    ("Listening on http://127.0.0.1:%s/api", "40123", "51234", "8123"),
    ("Started, pid=%s", "311", "4077", "59102"),
    ("Request #%s done", "1700", "2101", "30999"),
    ("5 passed in %ss", "0.12", "0.31", "1.07"),
    ('{"duration_ms": %s}', "1200", "3400", "56789"),
    ("Saved to %s/out/report.txt", "/srv/alpha", "/var/lib/beta", "/opt/gamma"),
    ('{"id": "%s"}', "V1StGXR8aZ5jdHi6BxmyT", "Uakgb_J5m9g-0JDMbcJqL", "-f9Kx2Lm_Q7pZaTq81bV_"),
    ("Queued job-%s", "3", "4", "15"),
    ("Filed INV-%s", "3", "4", "15"),
    ("cwd: %s", "/srv/alpha", "/srv/beta", "/opt/gamma"),
    ("Synced at %s", "2020-01-02 03:04:05", "2020-01-02 03:09:41", "2024-05-06 07:08:09"),
]


@pytest.mark.parametrize(("text", "first", "second", "third"), GENERATED)
def test_learn_finds_what_looks_generated(path, text, first, second, third):
    record_result(path, text % first)
    with pytest.raises(AssertionError, match=r'looks generated.*record="learn"'), Tape(path) as tape:
        tell(tape, text % second)
    before = path.read_text()
    with Tape(path, record="learn") as tape:
        tell(tape, text % second)
    assert path.read_text().partition("replies:")[2] == before.partition("replies:")[2]
    with Tape(path) as tape:
        answer = tell(tape, text % third)
    assert answer == f"It said: {text % third}"


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("Status: %s", "shipped", "delayed"),
        ('{"id": "%s"}', "alice", "robert"),
        ('{"total": %s}', "250", "990"),
        ("Refunds take %s days", "5", "7"),
        ("Timeout: %s seconds", "30", "60"),
        ("Price: %s", "12.50", "13.75"),
        ("Version %s", "1.2.3", "1.2.4"),
        ("Due %s", "2031-03-04", "2031-03-05"),
        ("Read /etc/app/%s", "public.conf", "secret.conf"),
        ("Calls %s", "getUserById", "getItemById"),
        ("Hashed with %s", "sha256", "sha512"),
        ('{"amountCents": %s}', "12000000", "13000000"),
        ("Paid $%s", "15000.00", "25000.00"),
        ("Paid %sCAD", "1000", "2000"),
        ("Total number: %s", "3", "4"),
        ('{"phone": "%s"}', "4155551234", "4155559999"),
        ('{"max_tokens": %s}', "100", "200"),
        ('{"timeout": "%ss"}', "1.5", "2.5"),
        ("Uses %s", "gpt-4", "gpt-5"),
        ("Encoded as %s", "UTF-8", "UTF-16"),
        ("Plan %s", "tier-1", "tier-2"),
        ("Ends %sT23:59:59", "2031-03-04", "2031-04-04"),
    ],
)
def test_a_changed_word_or_amount_is_never_learned(path, text, first, second):
    record_result(path, f"Job {uuid.uuid4().hex}. {text % first}")
    before = path.read_text()
    with MockServer(path, record="learn") as server, pytest.raises(sdk_of(MESSAGES).BadRequestError) as caught:
        tell(server, f"Job {uuid.uuid4().hex}. {text % second}")
    assert "looks generated" not in str(caught.value)
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("recorded", "learned", "changed"),
    [
        ({"id": 5, "paid": 100}, {"id": 6, "paid": 100}, {"id": 6, "paid": 900}),
        (
            ["x7Kp2mQ9", "b7Kp2cQ1", "approved"],
            ["Zr4tB8nW", "Y3d4tB8n", "approved"],
            ["Zr4tB8nW", "Y3d4tB8n", "rejected"],
        ),
        ({"ids": [1, 2], "sold": [5, 6]}, {"ids": [8, 9], "sold": [5, 6]}, {"ids": [8, 9], "sold": [5, 7]}),
    ],
)
def test_a_learned_pattern_does_not_cover_what_stands_beside_the_id(path, recorded, learned, changed):
    record_result(path, recorded)
    with Tape(path, record="learn") as tape:
        tell(tape, learned)
    with pytest.raises(AssertionError, match="request-changed"), Tape(path) as tape:
        tell(tape, changed)


@pytest.mark.parametrize(
    ("result", "input"),
    [
        (lambda n: {"order": {"id": n}, "user": {"id": n * n}}, lambda n: {"order_id": n, "user_id": n * n}),
        (lambda n: {"order_id": n, "user_id": 1}, lambda n: {"order_id": n, "user_id": 1}),
        (lambda n: {"order_id": n}, lambda n: {"order_id": n, "order_lines": 1, "number_of_items": 1}),
        (lambda n: {"id": 9999 + n}, lambda n: {"id": 9999 + n, "amount": 10_000}),
        (lambda n: {"ids": [n, n + 10, n + 20]}, lambda n: {"id": n + 20}),
    ],
    ids=["two tables", "one id stays", "counts", "an amount", "a list"],
)
def test_a_row_id_is_carried_only_to_where_it_is_meant(path, result, input):
    def inputs(server, row):
        seen = []
        run(server, MESSAGES, {"find": lambda: result(row), "use": lambda **given: seen.append(given)})
        return seen

    script = [{"tool_use": {"name": "find"}}, {"tool_use": {"name": "use", "input": input(1)}}, "Done"]
    with recording(path, script) as server:
        inputs(server, 1)
    for mode, row in (("learn", 7), ("none", 3)):
        with Tape(path, record=mode) as tape:
            assert inputs(tape, row) == [input(row)]


def test_learn_covers_a_measured_duration_that_happened_to_be_equal(path):
    record_result(path, "Wall time: 0.0 seconds\nDuration: 90 minutes")
    with Tape(path, record="learn") as tape:
        tell(tape, "Wall time: 0.0 seconds\nDuration: 90 minutes")
    with Tape(path) as tape:
        tell(tape, "Wall time: 0.3 seconds\nDuration: 90 minutes")
    with pytest.raises(AssertionError, match="request-changed"), Tape(path) as tape:
        tell(tape, "Wall time: 0.0 seconds\nDuration: 45 minutes")


def test_a_miss_shows_only_the_real_change(path):
    record_echo(path, f"Be kind to {uuid.uuid4()} at {int(time.time())}.")
    with on_another_day(), MockServer(path) as server:
        message = say(server, f"Be rude to {uuid.uuid4()} at {int(time.time())}.")
    assert re.findall(r"\[-.*?-\]\{\+.*?\+\}", message) == ["[-recorded-]{+sent+}", "[-kind-]{+rude+}"]


@pytest.mark.parametrize(
    ("vary", "says"),
    [
        ({"uuid": True}, "Did you mean 'uuids'"),
        ({"clock": ["yesterday"]}, "a start and an end"),
        ({"patterns": [{"id": "(", "tool": "t"}]}, "not a valid regex"),
        ({"patterns": [{"tool": "t"}]}, "one `id` or one `any`"),
        ({"folders": [{"work": "/a"}]}, "unknown key 'work'"),
    ],
)
def test_a_wrong_vary_is_named(vary, says):
    with pytest.raises(CassetteError, match=says):
        MockServer({"looptape": 2, "vary": vary, "replies": []})


def test_a_secret_that_one_tool_gives_another_is_not_stored_and_still_arrives(path):
    def log_in(server):
        issued, used = f"{random.getrandbits(120):030x}", []
        run(server, CHAT, {"log_in": lambda: {"access_token": issued}, "fetch": lambda proof: used.append(proof)})
        return issued, used

    def fetch(call):
        return {
            "tool_use": {"name": "fetch", "input": {"proof": json.loads(call.tool_results[0].content)["access_token"]}}
        }

    with recording(path, [{"tool_use": {"name": "log_in"}}, fetch, "Done"]) as server:
        recorded, _ = log_in(server)
    assert recorded not in path.read_text()
    with Tape(path) as tape:
        issued, used = log_in(tape)
    assert used == [issued]

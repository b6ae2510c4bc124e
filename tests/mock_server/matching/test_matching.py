"""Which recording a call gets, what a miss says, and the ways out."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from looptape import MockServer
from tests.support.upstream import recording, upstream
from tests.support.wire import (
    CALL,
    CHAT,
    LOOP,
    MESSAGES,
    QUESTION,
    RESPONSES,
    Raw,
    Talk,
    body_for,
    every_api,
    ids_of,
    results_for,
    rules_of,
    sdk_of,
    text_of,
    turn_of,
)


def record_loop(path, api, replies=LOOP, **more):
    with recording(path, replies) as recorder:
        Talk(api, recorder.url).loop(**more)


@every_api
def test_twelve_conversations_at_once_replay_in_any_order(path, api):
    script = [{"when": {"user": f"#{n}."}, **reply} for n in range(12) for reply in (LOOP[0], {"text": f"Answer {n}"})]

    def run(url, order):
        with ThreadPoolExecutor(12) as pool:
            return list(pool.map(lambda n: Talk(api, url, question=f"#{n}.").loop(), order))

    with recording(path, script) as recorder:
        run(recorder.url, range(12))
    with MockServer(path) as server:
        assert run(server.url, range(11, -1, -1)) == [f"Answer {n}" for n in range(11, -1, -1)]
    assert server.problems == []


def test_a_miss_shows_the_changed_words_and_the_ways_out(path):
    filler = "Be kind. " * 200
    record_loop(path, MESSAGES, system=f"{filler}Answer in English only. {filler}")
    with MockServer(path) as server:
        Raw(server.url, MESSAGES, body_for(MESSAGES, system=f"{filler}Answer in French only. {filler}", max_tokens=9))
    problem = server.problems[0]
    assert (problem.rule, problem.path) == ("request-changed", "max_tokens")
    assert problem.message.splitlines() == [
        f"this request equals no recording. It differs from the nearest, {path}:7, as [-recorded-]{{+sent+}}:",
        "  max_tokens: [-2048-]{+9+}",
        "  system: ... Be kind. Answer in [-English-]{+French+} only. Be kind. Be ...",
    ]
    assert '`record="accept"`' in problem.hint and '`record="changed"`' in problem.hint
    assert "ignore" not in problem.hint


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("2026-01-05", "2026-02-11"),
        ("2026-01-05T10:00:00Z", "2026-01-05T10:07:31.5Z"),
        ("0b5f3c1e7d2a4c8e9f612a3b4c5d6e7f", "ffffffff00004c8e9f61aaaaaaaaaaaa"),
    ],
)
def test_the_ignore_line_that_a_miss_offers_mends_it(path, then, now):
    record_loop(path, CHAT, result=f"As of {then}: shipped")
    with MockServer(path) as server, pytest.raises(Exception, match="request-changed"):
        Talk(CHAT, server.url).loop(f"As of {now}: shipped")
    path.write_text(path.read_text() + server.problems[0].hint.splitlines()[-1].strip())
    with MockServer(path) as server:
        Talk(CHAT, server.url).loop(f"As of {now}: shipped")
    assert server.problems == []


def test_ignoring_paths(path):
    record_loop(path, MESSAGES, metadata={"user_id": "a"})
    ignore = [{"path": "metadata.user_id"}, {"path": "messages[*].content[0].content"}]
    with MockServer(path, ignore=ignore) as server:
        Talk(MESSAGES, server.url).loop("another result")
    assert server.problems == []


@every_api
def test_a_broken_protocol_is_reported_as_that_and_not_as_a_miss(path, api):
    record_loop(path, api)
    with MockServer(path) as server, pytest.raises(sdk_of(api).BadRequestError):
        talk = Talk(api, server.url)
        talk.send([QUESTION, *results_for(api, ids_of(api, talk.send()))])
    assert "without" in server.problems[0].rule


def test_a_null_that_matching_ignores_is_still_refused_if_the_api_refuses_it(path):
    record_loop(path, MESSAGES)
    with MockServer(path) as server:
        assert Raw(server.url, MESSAGES, body_for(MESSAGES, system=None)).status == 400
        assert Raw(server.url, MESSAGES, body_for(MESSAGES, metadata=None)).status == 200


def test_the_providers_verdict_outranks_the_rules(path):
    odd = body_for(CHAT, [{"role": "user", "content": None}])
    with upstream(lambda to: to.answer({"choices": []})) as provider:
        with MockServer(path, record="all", upstream=provider.url) as recorder:
            assert Raw(recorder.url, CHAT, odd).status == 200
    with MockServer(path) as server:
        assert Raw(server.url, CHAT, odd).status == 200
    assert recorder.problems == server.problems == []
    path.unlink()  # An error never replaces a recorded answer.
    with recording(path, ["unused"]) as recorder:
        live = Raw(recorder.url, CHAT, odd)
    with MockServer(path) as server:
        assert (live.status, live.json) == (400, Raw(server.url, CHAT, odd).json)
    assert rules_of(recorder) == rules_of(server) == ["chat-content-null"]


@every_api
def test_match_order_plays_a_recording_on_any_api(path, api):
    record_loop(path, MESSAGES)
    with MockServer(path, match="order") as server:
        assert Talk(api, server.url, stream=True, question="Something else").loop() == LOOP[1]
    assert server.problems == []


@every_api
def test_changed_pays_only_from_the_first_difference_on(path, api):
    record_loop(path, api, [{"tool_use": CALL, "times": 2}, "Old."])
    with recording(path, ["New."], record="changed") as recorder:
        talk = Talk(api, recorder.url)
        for result in ("shipped", "lost"):
            reply = talk.send()
            talk.history += turn_of(api, reply) + results_for(api, ids_of(api, reply), result)
        assert text_of(api, talk.send()) == "New."
    assert (len(recorder.provider.calls), recorder.problems) == (1, [])
    with MockServer(path) as server:
        assert [Raw(server.url, api, call.request).json for call in recorder.calls] == [
            c.response for c in recorder.calls
        ]
    assert server.problems == []


@pytest.mark.parametrize("api", [MESSAGES, RESPONSES])
def test_changed_spells_out_history_that_the_upstream_does_not_hold(path, api):
    def run(url, result):
        first = Raw(url, api, body_for(api, **({"thread": {"type": "create"}} if api == MESSAGES else {}))).json
        id = first["content"][-1]["id"] if api == MESSAGES else first["output"][-1]["call_id"]
        chain = {"thread": {"type": "continue", "previous_message_id": first["id"]}}
        chain = chain if api == MESSAGES else {"previous_response_id": first["id"]}
        return Raw(url, api, body_for(api, results_for(api, [id], result), **chain)).status

    with recording(path, [{"thinking": "Hm.", **LOOP[0]}, "Old."]) as recorder:
        run(recorder.url, "shipped")
    assert "previous_" in recorder.provider.calls[1].body.decode()
    with recording(
        path, [{"text": "New.", "expect": {"user": "481516", "tool_result": "lost"}}], "changed"
    ) as recorder:
        assert run(recorder.url, "lost") == 200
    assert (len(recorder.provider.calls), recorder.provider.problems) == (1, [])
    with MockServer(path) as server:
        assert run(server.url, "lost") == 200
    assert server.problems == []


def test_with_nothing_changed_the_file_is_not_touched(path):
    record_loop(path, CHAT)
    path.write_text(commented := "# Mine\n" + path.read_text())
    for mode in ("changed", "missing", "accept"):
        with recording(path, [], mode) as recorder:
            Talk(CHAT, recorder.url).loop()
        assert (recorder.provider.requests, path.read_text()) == ([], commented)


@every_api
def test_accept_keeps_the_replies_and_takes_todays_requests(path, api):
    record_loop(path, api)
    path.write_text(path.read_text().replace("\n\n  - ", "\n\n  - error: 429\n  - ") + "play: once\n")
    for mode in ("accept", "none"):
        with recording(path, [], mode) as server:
            assert Talk(api, server.url, question="Reworded?").loop("lost") == LOOP[1]
        assert ([call.status for call in server.calls], server.problems) == ([200, 429, 200], [])
        assert server.provider.requests == []
    assert "Where is" not in path.read_text() and "play: once" in path.read_text()


def test_accept_pairs_by_likeness_and_keeps_the_heading(path):
    with recording(path, ["Paris", "Rome"]) as recorder:
        for question in ("France", "Italy"):
            Talk(CHAT, recorder.url, question=question).loop()
    path.write_text("# Reviewed\n" + path.read_text())
    with MockServer(path, record="accept", redact="Par[i]s") as server:
        assert [Talk(CHAT, server.url, question=question).loop() for question in ("Italy?", "France")] == [
            "Rome",
            "Paris",
        ]
    assert path.read_text().startswith("# Reviewed\nlooptape: 2\n")
    assert "Italy?" in path.read_text() and "Paris" not in path.read_text()

"""Loading and replaying a 100-turn cassette, with request bodies matched."""

import ssl
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import anthropic
import cassetter
import httpx2
import vcr

from _looptape_server.model.http import json_response
from _looptape_server.net.listener import Listener
from benchmarks.measure import interleaved, ratio_row, timed
from benchmarks.workloads import loop, result_text, script
from looptape import MockServer

RESULTS = [result_text(turn) for turn in range(99)]
NO_TRUST = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def play(url, **options):
    http = anthropic.DefaultHttpxClient(verify=NO_TRUST, trust_env=False, **options)
    with anthropic.Anthropic(base_url=url, api_key="k", http_client=http, max_retries=0) as client:
        assert loop(client, RESULTS) == 100


def recorded(folder):
    """Record the same loop with each tool. Returns the function that replays it, by the tool's name."""
    ours = Path(folder, "looptape.yaml")
    peers = {
        "cassetter": partial(
            cassetter.use_cassette, f"{folder}/cassetter.yaml", match_on=["method", "uri", "json_body"]
        ),
        "vcrpy": partial(vcr.use_cassette, f"{folder}/vcr.yaml", match_on=["method", "uri", "body"]),
    }
    with MockServer(script(100), play="repeat") as provider:
        with MockServer(ours, record="all", upstream=provider.url) as recorder:
            play(recorder.url)
        for peer in peers.values():
            with peer(record_mode="all"):
                play(provider.url)

    def looptape():
        with MockServer(ours) as server:
            play(server.url)
        assert server.problems == []

    def through(peer):
        with peer(record_mode="none"):
            play(provider.url)  # It has stopped, so only the cassette can answer.

    def floor():
        answers = iter(recorder.calls)
        play(provider.url, transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=next(answers).response)))

    def empty():
        answers = iter(recorder.calls)
        with closing(Listener(lambda _: json_response(next(answers).response))) as listener:
            play(listener.url)

    replays = {"looptape": looptape, "floor": floor, "empty": empty}
    return replays | {name: partial(through, peer) for name, peer in peers.items()}


def rows():
    with tempfile.TemporaryDirectory() as folder:
        timers = {name: partial(timed, replay) for name, replay in recorded(folder).items()}
        work = "Load and replay 100 turns"
        seconds = interleaved(5, {name: timers[name] for name in ("looptape", "cassetter")})
        seconds["vcrpy"] = timers["vcrpy"]()  # once, since it takes a minute
        yield ratio_row(work, seconds.pop("looptape"), seconds, 1 / 5)
        seconds = interleaved(15, {name: timers[name] for name in ("looptape", "floor", "empty")})
        floor = {"the SDK on a mock transport": seconds["floor"]}
        yield ratio_row("The same, in rounds with the floor", seconds["looptape"], floor, 2.3)
        yield ratio_row("Floor: the same calls to an empty handler", seconds["empty"], floor)

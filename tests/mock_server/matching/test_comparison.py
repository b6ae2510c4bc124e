import copy

from _looptape_server.matching.comparison import Comparison
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.redaction.scrubber import Scrubber


def request_with(*items):
    return RecordedRequest("openai-chat", {"model": "m"}, list(items))


def said(text):
    return {"role": "user", "content": text}


def test_an_item_that_is_freed_does_not_lend_its_digest_to_the_next():
    comparison = Comparison((), Scrubber())
    texts = [f"question {number % 50}" for number in range(200)]
    digests = [comparison.fingerprint(request_with(said(text)))[1] for text in texts]
    assert digests == digests[:50] * 4
    assert len(set(digests)) == 50


def test_one_object_at_two_positions_is_ignored_only_where_the_path_says():
    item = said("Hi")
    shared = request_with(item, item)
    comparison = Comparison([("messages", 0, "content")], Scrubber())
    fingerprint = comparison.fingerprint(shared)
    assert fingerprint[1] != fingerprint[2]
    assert fingerprint == comparison.fingerprint(request_with(said("Bye"), item))


def test_a_view_loses_a_secret_that_is_learned_later_and_the_item_stays_whole():
    scrubber = Scrubber()
    comparison = Comparison((), scrubber)
    request = request_with(said("It is open sesame please"))
    before = copy.deepcopy(request.items)
    assert "sesame" in str(comparison.view(request))
    scrubber.learn_value("open sesame please")
    assert "sesame" not in str(comparison.view(request))
    assert request.items == before

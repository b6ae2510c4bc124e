import pytest

from _looptape_server.model.charge import HOUR_WRITES, Charge
from _looptape_server.model.reply import Usage
from _looptape_server.usage.cost import UnknownCost, context_window_of, cost_of, dollars, read_prices, total_cost

USAGE = Usage(input_tokens=1000, output_tokens=100, cache_read_input_tokens=10_000, cache_creation_input_tokens=2000)
SONNET = (1000 * 3 + 100 * 15 + 10_000 * 0.3 + 2000 * 3.75) / 1e6


@pytest.mark.parametrize(
    ("model", "cost"),
    [
        ("claude-sonnet-4-5", SONNET),
        ("claude-sonnet-4-5-20250929", SONNET),
        ("claude-sonnet-4-5@20250929", SONNET),
        ("anthropic/claude-sonnet-4-5", SONNET),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", SONNET),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", SONNET * 1.1),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", SONNET * 1.1),
        ("gpt-4.1", (3000 * 2 + 100 * 8 + 10_000 * 0.5) / 1e6),
    ],
)
def test_each_kind_of_token_has_its_price(model, cost):
    assert cost_of([Charge(model, USAGE)], {}) == pytest.approx(cost)


def test_a_write_for_an_hour_costs_more():
    charge = Charge("claude-sonnet-4-5", USAGE, {HOUR_WRITES: 500})
    assert cost_of([charge], {}) == pytest.approx(SONNET + 500 * (6 - 3.75) / 1e6)


def test_cached_tokens_count_towards_the_long_context_tier():
    usage = Usage(input_tokens=1000, output_tokens=100, cache_read_input_tokens=200_000)
    assert cost_of([Charge("claude-sonnet-4-5", usage)], {}) == pytest.approx(
        (1000 * 6 + 100 * 22.5 + 200_000 * 0.6) / 1e6
    )


@pytest.mark.parametrize("model", ["", "claude-test", "gpt-test", "my-deployment", "us.anthropic.claude-test"])
def test_an_unknown_model_has_no_price_and_no_window(model):
    with pytest.raises(UnknownCost):
        cost_of([Charge(model, USAGE)], {})
    assert context_window_of(model) is None


def test_a_context_window():
    assert context_window_of("gpt-4o") == 128_000


def test_given_prices_outrank_the_list():
    prices = read_prices({"gpt-4o": {"input": 1, "output": 2, "cache_read": 0}})
    assert cost_of([Charge("gpt-4o", USAGE)], prices) == pytest.approx((3000 * 1 + 100 * 2) / 1e6)


@pytest.mark.parametrize(
    "rates",
    [3, {"input": 1}, {"input": 1, "output": 1, "cached": 1}]
    + [{"input": bad, "output": 1} for bad in (-1, "1", True, float("nan"), float("inf"))],
)
def test_a_bad_price_names_its_model(rates):
    with pytest.raises(ValueError, match="`prices` of 'mine'"):
        read_prices({"mine": rates})


def test_a_total():
    assert total_cost([0.1, 0.2]) == 0.3
    assert total_cost([0.1, None]) is None


def test_a_small_amount_is_not_shown_as_nothing():
    assert [dollars(amount) for amount in (0, 0.000012, 0.0005, 0.045)] == [
        "$0.0000",
        "$0.000012",
        "$0.0005",
        "$0.0450",
    ]

"""Prices of responses, and enforcement of the budget."""

from contextlib import closing

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given
from hypothesis import strategies as st

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.usage import Usage
from tareweight.judges.factory import create_evaluator
from tareweight.providers.prices import compute_token_cost, get_price_table
from tests.support.judging import (
    PRICE,
    get_pass_flags,
    judge_requests,
    make_answer_requests,
    make_routed_judge,
    make_server_judge,
    open_context,
    open_evaluator,
)
from tests.support.server import JudgeServer, StubResponse

PRICED_MODELS = [
    (provider.id, model.id)
    for provider in get_snapshot().providers
    if provider.id in ("openai", "anthropic", "google")
    for model in provider.models
    if compute_token_cost(f"{provider.id}/{model.id}", 1, 1)
]


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


def make_openai_usage(output_tokens, **fields):
    return {"prompt_tokens": 1000, "completion_tokens": output_tokens, **fields}


@pytest.mark.parametrize(
    ("provider", "usage", "expected_cost"),
    [
        ("openai", make_openai_usage(100, prompt_tokens_details={"cached_tokens": 800}), 0.0018),
        ("anthropic", {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 100}, 0.0018),
        ("openai", make_openai_usage(500, completion_tokens_details={"reasoning_tokens": 400}), 0.007),
        ("openai", make_openai_usage(100, completion_tokens_details={"reasoning_tokens": 400}), 0.007),
        ("openai", make_openai_usage(100, total_tokens=1500), 0.007),
        ("openai", {}, None),
    ],
)
def test_cached_and_reasoning_tokens_are_priced(server, provider, usage, expected_cost):
    server.judge = lambda prompt: StubResponse("PASS", usage=usage)
    judge = make_server_judge(server, f"{provider}/judge", price=PRICE)
    for _ in ("live", "cached"):
        assert judge_requests(judge, make_answer_requests(1))[0].cost == pytest.approx(expected_cost)


def test_unknown_price_is_none_not_zero(server, monkeypatch):
    with open_evaluator(
        make_routed_judge(server, monkeypatch, ("openai", "sdk"), "made-up-judge-9")
    ) as harness:
        assert harness.judge_requests(make_answer_requests(1))[0].cost is None
        assert harness.usage == Usage(call_count=1, cost=0, unpriced_call_count=1)


def test_azure_deployment_is_priced_by_the_responding_model(server, monkeypatch):
    server.version = "gpt-4o-2024-08-06"
    server.judge = lambda prompt: StubResponse("PASS", usage=make_openai_usage(100))
    judge = make_routed_judge(server, monkeypatch, ("azure", "sdk"), "prod")
    assert judge_requests(judge, make_answer_requests(1))[0].cost == pytest.approx(0.0035)


def test_base_url_is_priced_by_host_not_by_model_name():
    for base_url in ("http://localhost:11434/v1", "https://llm.example/v1"):
        assert get_price_table(Judge("openai/gpt-4o", base_url=base_url), "gpt-4o") is None
    assert get_price_table(Judge("openai/openai/gpt-4o", base_url="https://openrouter.ai/api/v1"), None)


@pytest.mark.parametrize("name", ["made-up-judge-9", "deepseek-r1:8b", "nobody/gpt-4o", "", "/", "whisper-1"])
def test_unknown_models_have_no_token_cost(name):
    assert compute_token_cost(name, 1000, 100) is None


@given(st.sampled_from([0, 1, 128_000, 200_000, 200_001, 272_000, 272_001]), st.integers(0, 50_000))
def test_token_cost_matches_genai_prices(input_tokens, output_tokens):
    assert len(PRICED_MODELS) > 100
    usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    for provider, model in PRICED_MODELS[output_tokens % 10 :: 10]:
        expected = float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)
        actual = compute_token_cost(f"{provider}/{model}", input_tokens, output_tokens)
        assert actual == pytest.approx(expected), model


@given(st.integers(0, 150_000), st.integers(0, 150_000), st.integers(0, 150_000), st.integers(0, 9000))
def test_prompt_cache_cost_matches_genai_prices_and_respects_the_upper_bound(
    uncached_tokens, cache_read_tokens, cache_write_tokens, output_tokens
):
    input_tokens = uncached_tokens + cache_read_tokens + cache_write_tokens
    usage = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
    )
    price_table = get_price_table(Judge("anthropic/claude-sonnet-4-5"), None)
    cost = price_table.compute_cost(input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
    assert cost == pytest.approx(float(genai_prices.calc_price(usage, "claude-sonnet-4-5").total_price))
    assert cost <= price_table.compute_max_cost(input_tokens, output_tokens) + 1e-12


@pytest.mark.parametrize("output_tokens", [100, 1024, 4000])
def test_budget_holds_with_concurrent_calls(server, output_tokens):
    server.judge = lambda prompt: StubResponse("PASS", usage=make_openai_usage(output_tokens))
    server.delay = 0.01
    with open_evaluator(make_server_judge(server, price=PRICE, concurrency=64), budget=0.2) as harness:
        errors = [judgement.error for judgement in harness.judge_requests(make_answer_requests(200))]
        assert harness.evaluator.is_budget_exhausted
        assert 0.15 < harness.usage.cost <= 0.2
        assert harness.usage.call_count == len(server.requests) == errors.count(None)
    assert set(errors) == {None, ErrorCode.BUDGET_EXHAUSTED}
    assert server.max_in_flight > 1


def test_evaluators_of_one_context_share_its_budget_and_usage(server):
    server.judge = lambda prompt: StubResponse("PASS", usage=make_openai_usage(1000))  # $0.012 per call
    scored_counts = []
    with open_context(budget=0.2) as context:
        for model in ("openai/first", "openai/second"):
            judge = make_server_judge(server, model, price=PRICE)
            with closing(create_evaluator(judge, context)) as evaluator:
                judgements = evaluator.judge_requests(
                    judge.build_criterion("rubric"), make_answer_requests(10)
                )
            scored_counts.append(get_pass_flags(judgements).count(True))
    assert scored_counts == [10, 6]
    assert context.is_budget_exhausted
    assert (context.usage.call_count, context.usage.cost) == (16, pytest.approx(0.192))


def test_responses_without_token_counts_spend_their_whole_reservation(server):
    server.judge = lambda prompt: StubResponse("PASS", usage={})
    judge_requests(make_server_judge(server, price=PRICE), make_answer_requests(50), budget=0.05)
    assert 0 < len(server.requests) < 5


def test_cached_responses_do_not_count_against_the_budget(server):
    judge = make_server_judge(server, price=PRICE)
    judge_requests(judge, make_answer_requests(3))
    with open_evaluator(judge, budget=0) as harness:
        assert get_pass_flags(harness.judge_requests(make_answer_requests(3))) == [True] * 3
        assert not harness.evaluator.is_budget_exhausted
        assert get_pass_flags(harness.judge_requests(make_answer_requests(4))) == [True] * 3 + [None]


def test_budget_requires_a_price(server):
    for judge in (make_server_judge(server), Judge(lambda question, answer: True)):
        with pytest.raises(InputError, match="`budget` cannot be enforced"):
            judge_requests(judge, make_answer_requests(1), budget=5)
    assert not server.requests

"""System prompts, reasoning effort, extra fields, log-probabilities, token limits and prices."""

from math import log

import pytest
from genai_prices import Usage, calc_price
from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.providers.event_loop import run_coroutine
from tareweight.providers.http_provider import HttpProvider
from tests.support.judging import (
    get_pass_flags,
    judge_requests,
    make_answer_request,
    make_answer_requests,
    make_routed_judge,
    make_server_judge,
    open_evaluator,
)
from tests.support.server import StubResponse, make_api_error


def complete_prompt(judge, system_prompt=None):
    provider = HttpProvider(judge, {})
    request = replace(make_answer_request("<1>"), system_prompt=system_prompt)
    try:
        return run_coroutine(provider.complete_prompt(request, "<1>"))
    finally:
        run_coroutine(provider.close())


def test_openai_format_carries_each_option(server):
    extra_body = {"response_format": {"type": "json_object"}, "temperature": None, "max_completion_tokens": 9}
    complete_prompt(make_server_judge(server, reasoning_effort="low", extra_body=extra_body), "Be strict.")
    assert server.requests[0].body == {
        "model": "judge",
        "messages": [{"role": "system", "content": "Be strict."}, {"role": "user", "content": "<1>"}],
        "reasoning_effort": "low",
        "response_format": {"type": "json_object"},
        "max_completion_tokens": 9,
    }


def test_anthropic_format_carries_each_option(server):
    options = {"reasoning_effort": "low", "extra_body": {"output_config": {"format": "x"}}, "logprobs": True}
    complete_prompt(make_server_judge(server, "anthropic/judge", temperature=None, **options), "Be strict.")
    assert server.requests[0].body == {
        "model": "judge",
        "system": "Be strict.",
        "messages": [{"role": "user", "content": "<1>"}],
        "max_tokens": 1024,
        "output_config": {"effort": "low", "format": "x"},
    }


@pytest.mark.parametrize(
    ("settings", "field"),
    [({"reasoning_effort": "low"}, "reasoning_effort"), ({"extra_body": {"temperature": 1}}, "temperature")],
)
def test_rejected_setting_stops_the_command(server, settings, field):
    server.fault = lambda request: make_api_error(400, "Unsupported.", param=field)
    with pytest.raises(InputError, match=f"rejected `.*{field}`"):
        judge_requests(make_server_judge(server, concurrency=2, **settings), make_answer_requests(50))
    assert len(server.requests) <= 2


def test_token_probabilities_are_aligned_with_the_reply(server):
    words = [f" w{index}" for index in range(60)]
    verdict = {
        "token": " PASS",
        "logprob": log(0.7),
        "top_logprobs": [{"token": " FAIL", "logprob": log(0.2)}],
    }
    logprobs = [*({"token": word, "logprob": 0} for word in words), verdict, {"token": "<eos>", "logprob": 0}]
    server.judge = lambda prompt: StubResponse("".join(words) + " PASS", logprobs=logprobs)
    response = complete_prompt(make_server_judge(server, logprobs=True))
    assert server.requests[0].body["logprobs"] is True
    tokens = response.token_probabilities
    assert [token.text for token in tokens] == [*words[:16], *words[-22:], " PASS"]
    assert all(response.text.startswith(token.text, token.offset) for token in tokens)
    assert tokens[-1].alternatives == {" PASS": 0.7, " FAIL": 0.2}


def test_missing_or_malformed_logprobs_do_not_cost_the_verdict(server):
    server.judge = lambda prompt: StubResponse("PASS", logprobs=[7])
    server.fault = lambda request: "logprobs" in request.body and make_api_error(400, "No.", param="logprobs")
    judgements = judge_requests(make_server_judge(server, logprobs=True), make_answer_requests(3))
    assert get_pass_flags(judgements) == [True] * 3


@pytest.mark.parametrize(
    ("limit", "error"),
    [
        (8192, make_api_error(400, "max_tokens=16384 cannot be greater than max_model_len=8192")),
        (5800, make_api_error(413, "Request too large on tokens per minute: Limit 6000, Requested 16584")),
        (8192, make_api_error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")),
        (4096, make_api_error(422, "Unprocessable.")),
    ],
)
@pytest.mark.parametrize("model", ["openai/judge", "anthropic/judge"])
def test_raised_max_tokens_is_lowered_to_the_server_limit(server, model, limit, error):
    server.fault = lambda request: request.body["max_tokens"] > limit and error
    server.judge = lambda prompt: (
        "PASS" if server.requests[-1].body["max_tokens"] > 2000 else StubResponse(None, "length")
    )
    judge = make_server_judge(server, model, concurrency=1)
    assert get_pass_flags(judge_requests(judge, make_answer_requests(3))) == [True] * 3
    server.requests.clear()
    assert get_pass_flags(judge_requests(judge, make_answer_requests(3, start=3))) == [True] * 3
    assert len(server.requests) == 3


def test_oversized_prompt_does_not_lower_max_tokens(server):
    server.judge = lambda prompt: (
        "PASS" if server.requests[-1].body["max_tokens"] > 9000 else StubResponse(None, "length")
    )
    server.fault = lambda request: "<1>" in request.prompt and make_api_error(400, "prompt is too long")
    judgements = judge_requests(make_server_judge(server, concurrency=1), make_answer_requests(3))
    assert [judgement.error for judgement in judgements] == [None, ErrorCode.PROMPT_TOO_LONG, None]
    assert server.requests[-1].body["max_tokens"] == 16384


def test_reply_cut_off_at_the_server_limit_is_unscored(server):
    server.fault = lambda request: request.body["max_tokens"] > 4096 and make_api_error(400, "Too many.")
    server.judge = lambda prompt: StubResponse(None, "length")
    with open_evaluator(make_server_judge(server)) as harness:
        assert get_pass_flags(harness.judge_requests(make_answer_requests(10))) == [None] * 10
        assert harness.usage.call_count == 20


@pytest.mark.parametrize("service_tier", ["default", "priority", "flex"])
def test_service_tier_sets_the_price_and_the_budget_holds(server, monkeypatch, service_tier):
    usage = {"prompt_tokens": 200, "completion_tokens": 1000}
    server.judge = lambda prompt: StubResponse("PASS", usage=usage, service_tier=service_tier)
    judge = make_routed_judge(server, monkeypatch, ("openai", "sdk"), "gpt-6-luna")
    expected = calc_price(
        Usage(input_tokens=200, output_tokens=1000),
        "gpt-6-luna",
        price_context={"service_tier": service_tier},
    )
    judgements = judge_requests(judge, make_answer_requests(50), budget=0.01)
    assert judgements[0].cost == pytest.approx(float(expected.total_price))
    assert 0.008 < len(server.requests) * judgements[0].cost <= 0.01


@pytest.mark.parametrize("transport", ["sdk", "direct"])
def test_azure_budget_takes_the_price_from_the_first_reply(server, monkeypatch, transport):
    server.judge = lambda prompt: StubResponse(
        "PASS", usage={"prompt_tokens": 200, "completion_tokens": 1000}
    )
    judge = make_routed_judge(server, monkeypatch, ("azure", transport), "team-deployment")
    assert judge_requests(judge, make_answer_requests(1), budget=0)[0].error is ErrorCode.BUDGET_EXHAUSTED
    with pytest.raises(InputError, match="`budget` cannot be enforced"):
        judge_requests(judge, make_answer_requests(50), budget=0.01, store=None)
    assert len(server.requests) == 1
    server.version = "gpt-6-luna"
    with open_evaluator(judge, budget=0.01) as harness:
        harness.judge_requests(make_answer_requests(50))
        assert 0.008 < harness.usage.cost <= 0.01


def test_flat_price_needs_no_token_counts(server):
    server.judge = lambda prompt: StubResponse("PASS", usage={})
    price = {"call": 0.002}
    for judge in (make_server_judge(server, price=price), Judge(lambda question, answer: True, price=price)):
        with open_evaluator(judge) as harness:
            harness.judge_requests(make_answer_requests(5))
            assert harness.usage.total_cost == pytest.approx(0.01)

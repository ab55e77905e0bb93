"""Wire formats, error handling and credentials of hosted providers."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError, JudgeError
from tareweight.providers import circuit_breaker, retry
from tareweight.providers.error_classification import classify_error
from tests.support.judging import (
    PRICE,
    ROUTES,
    extract_answer_number,
    get_pass_flags,
    judge_requests,
    make_answer_request,
    make_answer_requests,
    make_routed_judge,
    make_server_judge,
    open_evaluator,
)
from tests.support.server import (
    ENDLESS_BODY,
    NO_RESPONSE,
    InjectedError,
    JudgeServer,
    StubResponse,
    make_api_error,
    make_random_error_injector,
)

KEY = "fake-key-CANARY-41"
parametrize_routes = pytest.mark.parametrize("route", ROUTES, ids="-".join)


@parametrize_routes
def test_results_with_random_errors_equal_error_free_results(server, monkeypatch, route):
    judge = make_routed_judge(server, monkeypatch, route, timeout=0.5, price=PRICE)
    expected = judge_requests(judge, make_answer_requests(60), store="expected.db")
    server.fault = make_random_error_injector(0.3)
    assert judge_requests(judge, make_answer_requests(60)) == expected
    assert get_pass_flags(expected) == [False, True] * 30
    assert len(server.requests) > 135


@parametrize_routes
def test_api_key_is_sent_and_redacted_everywhere_else(server, monkeypatch, route, capfd, caplog):
    echoes = [
        make_api_error(400, f"bad {KEY}"),
        f"Your key is {KEY}.\nPASS",
        make_api_error(401, f"wrong {KEY}"),
    ]
    server.judge, server.version = (lambda prompt: echoes[extract_answer_number(prompt)]), f"v-{KEY}"
    with open_evaluator(make_routed_judge(server, monkeypatch, route, key=KEY)) as harness:
        outputs = [
            harness.judge_requests(make_answer_requests(2)),
            harness.evaluator.get_warnings(),
            harness.get_signature("rubric"),
        ]
        with pytest.raises(JudgeError, match=r"wrong \[key\]") as error_info:
            harness.judge_requests(make_answer_requests(3))
    assert KEY in str(server.requests[0].headers)
    assert "CANARY" not in str([outputs, error_info.value, capfd.readouterr(), caplog.text])
    assert not any(b"CANARY" in file.read_bytes() for file in Path().iterdir())


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic"])
def test_base_url_server_gets_no_credentials_from_the_environment(server, monkeypatch, provider):
    for name in (
        "OPENAI_API_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "AZURE_OPENAI_API_KEY",
        "ANTHROPIC_API_KEY",
    ):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}")
    judge_requests(make_server_judge(server, f"{provider}/judge"), make_answer_requests(1))
    assert "CANARY" not in str(server.requests)


def test_redirect_is_not_followed(server):
    with JudgeServer() as redirect_target:
        server.fault = lambda request: InjectedError(
            307, "", {"Location": f"{redirect_target.url}/chat/completions"}
        )
        with pytest.raises(InputError, match="sent a redirect"):
            judge_requests(make_server_judge(server), make_answer_requests(1))
    assert not redirect_target.requests


@pytest.mark.parametrize(
    ("provider", "variable"),
    [("openai", "OPENAI_API_KEY"), ("azure", "AZURE_OPENAI_API_KEY"), ("anthropic", "ANTHROPIC_API_KEY")],
)
def test_missing_key_error_names_the_variable(server, monkeypatch, tmp_path, provider, variable):
    judge = make_routed_judge(server, monkeypatch, (provider, "sdk"))
    for name in ("HOME", "XDG_CONFIG_HOME"):  # where Anthropic's SDK looks for a profile
        monkeypatch.setenv(name, str(tmp_path))
    for name in (variable, "ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match=variable):
        judge_requests(judge, make_answer_requests(3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"api_key_env": "NO_SUCH_VARIABLE"}, "NO_SUCH_VARIABLE, which is not set"),
        ({"api_key_env": KEY}, "not the key itself"),
        ({"api_key_env": "BROKEN"}, "line break"),
        ({"base_url": "localhost:11434"}, "must be an HTTP or HTTPS URL"),
    ],
)
def test_invalid_settings_raise_input_error(server, monkeypatch, settings, message):
    monkeypatch.setenv("BROKEN", f"{KEY}\nmore")
    with pytest.raises(InputError, match=message) as error_info:
        judge_requests(Judge("openai/judge", **{"base_url": server.url, **settings}), make_answer_requests(1))
    assert "CANARY" not in str(error_info.value)


@pytest.mark.parametrize(
    "fault",
    [
        make_api_error(429, "provider message", code="insufficient_quota"),
        make_api_error(429, "provider message", details={"error_code": "enforced_spend_limit_reached"}),
        InjectedError(
            429,
            [
                {
                    "error": {
                        "message": "provider message",
                        "details": [{"quotaId": "RequestsPerDayPerProject"}],
                    }
                }
            ],
        ),
        InjectedError(400, [{"error": {"message": "API key not valid: provider message"}}]),
        make_api_error(429, "provider message", {"Retry-After": "3600"}),
        make_api_error(200, "provider message", code=402),
        InjectedError(
            200,
            {"choices": [{"error": {"message": "provider message", "code": 402}, "finish_reason": "error"}]},
        ),
        make_api_error(401, "provider message"),
        make_api_error(404, "provider message", code="model_not_found"),
    ],
)
def test_fatal_error_stops_without_retries(server, fault):
    server.fault = lambda request: fault
    with pytest.raises(InputError, match="provider message"):
        judge_requests(make_server_judge(server, concurrency=4), make_answer_requests(50))
    assert len(server.requests) <= 4


def test_fatal_error_keeps_earlier_responses_cached(server):
    server.fault = lambda request: make_api_error(402, "no credit") if len(server.requests) > 7 else None
    with pytest.raises(JudgeError, match="no credit"):
        judge_requests(make_server_judge(server, concurrency=4), make_answer_requests(10))
    with open_evaluator(make_server_judge(server)) as harness:
        assert harness.estimate_usage(make_answer_requests(10)).call_count == 3


@parametrize_routes
def test_refused_connection_raises_input_error(server, monkeypatch, route):
    monkeypatch.setattr(retry, "MAX_BACKOFF_SECONDS", 1)
    judge = make_routed_judge(server, monkeypatch, route)
    server.__exit__()
    with pytest.raises(InputError, match=f"{server.origin}.*connection was refused"):
        judge_requests(judge, make_answer_requests(1))


@pytest.mark.parametrize(
    "fault", [InjectedError(500), InjectedError(400), InjectedError(200, "<html>Sign in</html>")]
)
def test_circuit_breaker_opens_when_every_request_fails(server, fault):
    server.fault = lambda request: fault
    with pytest.raises(JudgeError, match="failing every call"):
        judge_requests(make_server_judge(server, concurrency=4), make_answer_requests(2000))
    assert len(set(server.prompts)) < 20


def test_circuit_breaker_opens_when_every_request_times_out(server, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "MAX_OUTAGE_SECONDS", 0.1)
    server.fault = lambda request: NO_RESPONSE
    with pytest.raises(JudgeError, match="timed out"):
        judge_requests(make_server_judge(server, timeout=0.2), make_answer_requests(2000))
    assert len(set(server.prompts)) <= 32


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (InjectedError(500), "HTTP 500"),
        (make_api_error(200, "busy"), "the server sent an error in place of a reply"),
        (make_api_error(400, "Blocked.", code="content_filter"), ErrorCode.PROMPT_FILTERED.value),
        (
            make_api_error(403, "Flagged.", metadata={"flagged_input": "my credit balance"}),
            ErrorCode.PROMPT_FILTERED.value,
        ),
        (
            InjectedError(
                200, {"choices": [{"message": {"content": "The usage limit"}, "finish_reason": "error"}]}
            ),
            "the server sent an error in place of a reply",
        ),
        (make_api_error(500, "Too big.", type="exceed_context_size_error"), ErrorCode.PROMPT_TOO_LONG.value),
        (
            make_api_error(429, "Request too large for x on tokens per min: Limit 300, Requested 400."),
            ErrorCode.PROMPT_TOO_LONG.value,
        ),
    ],
)
def test_permanently_failing_requests_are_unscored_and_not_cached(server, fault, cause):
    server.fault = lambda request: fault if extract_answer_number(request.prompt) >= 90 else None
    for _ in range(2):
        assert [
            judgement.cause
            for judgement in judge_requests(make_server_judge(server), make_answer_requests(100))
        ] == [None] * 90 + [cause] * 10
    server.fault = lambda request: None
    with open_evaluator(make_server_judge(server)) as harness:
        assert get_pass_flags(harness.judge_requests(make_answer_requests(100))) == [False, True] * 50
        assert harness.usage.call_count == 10


@pytest.mark.parametrize("route", [("openai", "sdk"), ("anthropic", "sdk"), ("openai", "direct")])
def test_endless_response_is_unscored_at_the_size_limit(server, monkeypatch, route):
    server.fault = lambda request: "<0>" in request.prompt and ENDLESS_BODY
    endless, normal = judge_requests(make_routed_judge(server, monkeypatch, route), make_answer_requests(2))
    assert (endless.error, endless.reason) == (ErrorCode.RESPONSE_TOO_LARGE, "The response exceeded 4 MB.")
    assert normal.error is None


def test_credit_reserved_by_requests_in_flight_is_retried(server):
    error = make_api_error(
        402, "Check your credit balance.", {"Retry-After": "0.01"}, reason="in_flight_budget_exhausted"
    )
    server.delay = 0.005
    server.fault = lambda request: server.in_flight > 3 and error
    assert (
        get_pass_flags(judge_requests(make_server_judge(server), make_answer_requests(40)))
        == [False, True] * 20
    )


def test_server_that_restarts_after_successful_calls_is_waited_for(server):
    with open_evaluator(make_server_judge(server)) as harness, ThreadPoolExecutor(1) as executor:
        harness.judge_requests(make_answer_requests(50))
        server.__exit__()
        judgements = executor.submit(harness.judge_requests, make_answer_requests(50, start=50))
        time.sleep(0.4)  # longer than both MAX_UNREACHABLE_SECONDS and all attempts' backoff
        with JudgeServer(port=int(server.origin.rpartition(":")[2])):
            assert get_pass_flags(judgements.result()) == [True] * 50


def test_request_without_response_times_out(server):
    server.fault = lambda request: NO_RESPONSE
    assert (
        judge_requests(make_server_judge(server, timeout=0.05), make_answer_requests(1))[0].error
        is ErrorCode.TIMEOUT
    )


def test_retry_after_header_delays_the_retry(server):
    server.fault = lambda request: (
        make_api_error(429, "wait", {"Retry-After": "2"}) if len(server.requests) == 1 else None
    )
    assert get_pass_flags(judge_requests(make_server_judge(server), make_answer_requests(1))) == [False]
    assert server.requests[1].received_at - server.requests[0].received_at >= 2


def test_retry_delay_is_parsed_from_dates_milliseconds_and_bodies():
    assert 28 < classify_error(429, {"retry-after": formatdate(time.time() + 30)}, "", "").retry_after <= 30
    assert classify_error(429, {"retry-after-ms": "250", "retry-after": "9"}, "", "").retry_after == 0.25
    assert classify_error(429, {}, [{"error": {"details": [{"retryDelay": "17s"}]}}], "").retry_after == 17
    assert classify_error(429, {"retry-after": "soon"}, "", "").retry_after == 0


def test_concurrency_decreases_on_overload_and_recovers(server):
    in_flight_counts = []

    async def judge_with_overload(prompt):
        if len(in_flight_counts) < 100 and server.in_flight > 4:
            return make_api_error(429, "too many at once")
        in_flight_counts.append(server.in_flight)
        await asyncio.sleep(0.02)
        return "PASS"

    server.judge = judge_with_overload
    assert (
        get_pass_flags(judge_requests(make_server_judge(server), make_answer_requests(400))) == [True] * 400
    )
    assert len(server.requests) < 600
    assert max(in_flight_counts) > 16


@pytest.mark.parametrize("route", [("openai", "sdk"), ("openai", "direct"), ("anthropic", "direct")])
def test_rejected_temperature_is_omitted_from_requests_and_signature(server, monkeypatch, route):
    server.fault = lambda request: (
        "temperature" in request.body and make_api_error(400, "Unsupported.", param="temperature")
    )
    judge = make_routed_judge(server, monkeypatch, route)
    with open_evaluator(judge) as harness:
        assert harness.get_signature("rubric").temperature == 0
        assert get_pass_flags(harness.judge_requests(make_answer_requests(4))) == [False, True] * 2
        assert harness.get_signature("rubric").temperature is None
    with open_evaluator(judge) as harness:
        harness.judge_requests(make_answer_requests(4))
        assert (harness.usage.call_count, harness.get_signature("rubric").temperature) == (0, None)


def test_anthropic_api_is_sent_no_temperature(server, monkeypatch):
    with open_evaluator(make_routed_judge(server, monkeypatch, ("anthropic", "sdk"))) as harness:
        harness.judge_requests(make_answer_requests(1))
        assert harness.get_signature("rubric").temperature is None
    assert server.requests[0].body.keys() == {"model", "messages", "max_tokens"}


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", {"max_completion_tokens"}),
        (
            "maximum context length is 900. You requested 1224 (200 in the messages, 1024 in the completion)",
            set(),
        ),
    ],
)
def test_rejected_max_tokens_is_renamed_or_omitted(server, message, fields):
    server.fault = lambda request: "max_tokens" in request.body and make_api_error(400, message)
    assert get_pass_flags(judge_requests(make_server_judge(server), make_answer_requests(2))) == [False, True]
    assert {field for field in server.requests[-1].body if "tokens" in field} == fields


def test_max_tokens_field_falls_back_once(server, monkeypatch):
    judge = make_routed_judge(server, monkeypatch, ("azure", "sdk"))
    rejection = make_api_error(400, "Unrecognized request argument supplied: max_completion_tokens")
    server.fault = lambda request: "max_completion_tokens" in request.body and rejection
    assert get_pass_flags(judge_requests(judge, make_answer_requests(4))) == [False, True] * 2
    server.fault, request_count = (lambda request: rejection), len(server.requests)
    assert judge_requests(judge, make_answer_requests(1, start=9))[0].cause == "HTTP 400"
    assert len(server.requests) == request_count + 2


def test_shared_context_overflow_is_retried_at_lower_concurrency(server):
    server.delay = 0.01
    server.fault = lambda request: (
        server.in_flight > 2 and make_api_error(500, "Context size has been exceeded.")
    )
    assert (
        get_pass_flags(judge_requests(make_server_judge(server, concurrency=8), make_answer_requests(20)))
        == [False, True] * 10
    )


@pytest.mark.parametrize("model", ["openai/judge", "anthropic/judge"])
def test_max_tokens_increases_for_a_reasoning_model(server, model):
    server.judge = lambda prompt: (
        "PASS" if server.requests[-1].body["max_tokens"] > 9000 else StubResponse(None, "length")
    )
    for start, calls in ((0, 4), (3, 3)):
        with open_evaluator(make_server_judge(server, model, concurrency=1)) as harness:
            assert get_pass_flags(harness.judge_requests(make_answer_requests(3, start))) == [True] * 3
            assert harness.usage.call_count == calls
    assert (
        "token"
        in judge_requests(make_server_judge(server, model, max_tokens=50), make_answer_requests(1))[0].cause
    )


@pytest.mark.parametrize("model", ["openai/judge", "anthropic/judge"])
def test_refusal_is_unscored(server, model):
    server.judge = lambda prompt: StubResponse("I will PASS", "refusal")
    assert "refus" in judge_requests(make_server_judge(server, model), make_answer_requests(1))[0].cause


@pytest.mark.parametrize(
    "text", ["a long answer " * 2000, "小猫在窗边睡觉" * 2000], ids=["English", "Chinese"]
)
def test_truncated_prompt_is_unscored_and_not_cached(server, text):
    server.judge = lambda prompt: StubResponse("PASS", usage={"prompt_tokens": 2048, "completion_tokens": 1})
    assert (
        judge_requests(make_server_judge(server), [make_answer_request(text)])[0].cause
        == "the server cut the prompt short"
    )
    server.judge = lambda prompt: "PASS"
    assert get_pass_flags(judge_requests(make_server_judge(server), [make_answer_request(text)])) == [True]


def test_lone_surrogate_in_a_response_is_tolerated(server):
    server.judge = lambda prompt: "Fine \ud83d \0.\nPASS"
    assert get_pass_flags(judge_requests(make_server_judge(server), make_answer_requests(1))) == [True]

import time
from contextlib import closing, suppress

import pytest
from msgspec import json

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import BatchPending, InputError, JudgeError
from tareweight.judges.factory import create_evaluator
from tareweight.providers import batch_runner, batch_state
from tests.support.judging import (
    PRICE,
    extract_answer_number,
    get_pass_flags,
    judge_requests,
    make_answer_request,
    make_answer_requests,
    make_routed_judge,
    open_context,
    open_evaluator,
    pass_odd_numbers,
)
from tests.support.server import (
    CONNECTION_RESET,
    NO_RESPONSE,
    InjectedError,
    StubBatch,
    StubResponse,
    make_api_error,
)

EXPECTED_FLAGS = [False, True] * 5
openai_only = pytest.mark.parametrize("judge", [("openai", "sdk")], indirect=True)
direct_only = pytest.mark.parametrize("judge", [("openai", "direct")], indirect=True)
anthropic_only = pytest.mark.parametrize("judge", [("anthropic", "sdk")], indirect=True)


@pytest.fixture(params=[("openai", "sdk"), ("anthropic", "sdk"), ("openai", "direct")], ids="-".join)
def judge(request, server, monkeypatch):
    return make_routed_judge(server, monkeypatch, request.param, price=PRICE)


def assert_pending(judge, count=10, message="same command", **options):
    with pytest.raises(BatchPending, match=message):
        judge_requests(judge, make_answer_requests(count), batch=True, **options)


def collect_batch(judge, count=10, **options):
    return judge_requests(judge, make_answer_requests(count), batch=True, **options)


def get_batch_sizes(server):
    return [len(batch.bodies) for batch in server.batches]


def advance_clock(monkeypatch, seconds):
    for module in (batch_runner, batch_state):
        monkeypatch.setattr(module, "time", lambda: time.time() + seconds)


def test_batch_is_submitted_and_collected_at_half_price(server, judge):
    assert_pending(judge, message="Submitted.*10 calls")
    assert_pending(judge, message="still working")
    server.finish_batches()
    with open_evaluator(judge, batch=True) as harness:
        judgements = harness.judge_requests(make_answer_requests(10))
        assert harness.usage.call_count == 10
    assert get_pass_flags(judgements) == EXPECTED_FLAGS
    assert collect_batch(judge) == judge_requests(judge, make_answer_requests(10)) == judgements
    assert (get_batch_sizes(server), server.requests) == ([10], [])
    assert judgements[0].cost == pytest.approx(
        judge_requests(judge, make_answer_requests(1), store="live.db")[0].cost / 2
    )


def test_cache_bypassing_requests_are_live_and_only_new_requests_are_submitted(server, judge):
    assert_pending(judge)
    with pytest.raises(BatchPending):
        judge_requests(
            judge, [make_answer_request("<99>", bypass_cache=True), *make_answer_requests(13)], batch=True
        )
    assert (get_batch_sizes(server), len(server.requests)) == ([10, 3], 1)
    with open_evaluator(judge) as harness:
        assert "not yet collected" in harness.evaluator.get_warnings()[-1]


def test_expired_batch_keeps_its_results_and_resubmits_the_rest(server, judge):
    assert_pending(judge)
    server.finish_batches(expire_after=6)
    assert_pending(judge)
    server.finish_batches()
    assert get_pass_flags(collect_batch(judge)) == EXPECTED_FLAGS
    assert get_batch_sizes(server) == [10, 4]


def test_failed_requests_are_retried_once_then_unscored_for_a_day(server, judge, monkeypatch):
    faults = {0: InjectedError(500), 1: make_api_error(400, "Never.")}
    server.fault = lambda request: faults.get(extract_answer_number(request.prompt))
    for _ in range(2):
        assert_pending(judge)
        server.finish_batches()
    for _ in range(2):
        assert [judgement.cause for judgement in collect_batch(judge)] == ["HTTP 500", "HTTP 400"] + [
            None
        ] * 8
    advance_clock(monkeypatch, batch_state.FAILURE_TTL_SECONDS + 1)
    assert_pending(judge)
    assert get_batch_sizes(server) == [10, 1, 2]


def test_unknown_model_raises_input_error(server, judge):
    assert_pending(judge)
    server.fault = lambda request: make_api_error(404, "No such model.", type="not_found_error")
    server.finish_batches()
    with pytest.raises(InputError, match="No such model"):
        collect_batch(judge)


@openai_only
def test_failed_batch_is_reported_and_resubmitted(server, judge):
    assert_pending(judge)
    server.finish_batches(fail={"code": "invalid_request", "message": "Bad line."})
    with pytest.raises(JudgeError, match="Bad line"):
        collect_batch(judge)
    assert_pending(judge)
    server.finish_batches()
    assert get_pass_flags(collect_batch(judge)) == EXPECTED_FLAGS
    assert get_batch_sizes(server) == [10, 10]


def count_commands(server, judge, count):
    """Run the command until it has every response, letting the open batches finish between runs."""
    for command_count in range(1, 25):
        with suppress(BatchPending):
            assert get_pass_flags(collect_batch(judge, count)) == [False, True] * (count // 2)
            return command_count
        server.finish_batches()
    pytest.fail("The batches did not finish.")


@direct_only
@pytest.mark.parametrize(("queue_limit", "expected_count"), [(100, 6), (130, 6), (30, 20)])
def test_batches_are_submitted_within_the_queue_limit(server, judge, queue_limit, expected_count):
    server.batch_queue_limit = queue_limit
    assert count_commands(server, judge, 400) <= expected_count
    assert sum(len(batch.bodies) for batch in server.batches if batch.status == "completed") == 400


@direct_only
def test_queue_capacity_recovers_after_other_batches_filled_the_queue(server, judge):
    server.batch_queue_limit = 0
    with pytest.raises(JudgeError, match="no room for one request"):
        count_commands(server, judge, 40)
    server.batch_queue_limit = None
    assert count_commands(server, judge, 40) <= 8


def test_deleted_results_are_resubmitted(server, judge):
    assert_pending(judge)
    server.finish_batches()
    server.deleted_files.add(server.batches[0].id)
    assert_pending(judge, message="no longer has the results of batch_.*Submitted")
    server.finish_batches()
    assert get_pass_flags(collect_batch(judge)) == EXPECTED_FLAGS


@direct_only
def test_reply_that_is_always_cut_off_is_not_resubmitted_forever(server, judge):
    server.judge = lambda prompt: StubResponse(None, "length")
    server.fault = lambda request: request.body["max_tokens"] > 8192 and make_api_error(400, "max_tokens: no")
    for _ in range(3):
        assert_pending(judge)
        server.finish_batches()
    assert {judgement.error for judgement in collect_batch(judge)} == {ErrorCode.REASONING_TOKEN_LIMIT}
    assert [next(iter(batch.bodies.values()))["max_tokens"] for batch in server.batches] == [
        1024,
        16384,
        8192,
    ]


@openai_only
def test_rejected_temperature_and_low_max_tokens_are_adapted(server, judge):
    def inject_error(request):
        server.judge = (
            pass_odd_numbers
            if request.body["max_completion_tokens"] > 9000
            else lambda _: StubResponse(None, "length")
        )
        return "temperature" in request.body and make_api_error(400, "Unsupported.", param="temperature")

    server.fault = inject_error
    for _ in range(3):
        assert_pending(judge)
        server.finish_batches()
    with open_evaluator(judge, batch=True) as harness:
        assert get_pass_flags(harness.judge_requests(make_answer_requests(10))) == EXPECTED_FLAGS
        assert harness.get_signature("rubric").temperature is None


@pytest.mark.parametrize(
    "fault", [InjectedError(500), CONNECTION_RESET, NO_RESPONSE], ids=["500", "reset", "stall"]
)
def test_batch_with_lost_id_is_found_instead_of_resubmitted(server, judge, fault):
    server.after_submit = lambda: fault
    assert_pending(judge.model_copy(update={"timeout": 0.5}), message="not confirmed")
    assert_pending(judge, message="still working")
    server.finish_batches()
    assert get_pass_flags(collect_batch(judge)) == EXPECTED_FLAGS
    assert get_batch_sizes(server) == [10]


def test_uncreated_batch_is_resubmitted_after_the_listing_delay(server, judge, monkeypatch):
    server.after_submit = lambda: server.batches.pop() and InjectedError(502)
    assert_pending(judge)
    server.after_submit = lambda: None
    assert_pending(judge, message="not confirmed")
    advance_clock(monkeypatch, 300)
    assert_pending(judge, message="Submitted")
    assert get_batch_sizes(server) == [10]


def test_rejected_submission_can_be_retried_immediately(server, judge):
    server.after_submit = lambda: server.batches.pop() and make_api_error(429, "Too many batches.")
    with pytest.raises(JudgeError, match="Too many batches"):
        collect_batch(judge)
    server.after_submit = lambda: None
    assert_pending(judge, message="Submitted")


@anthropic_only
def test_foreign_batch_of_the_same_size_is_ignored(server, judge):
    server.after_submit = lambda: CONNECTION_RESET
    assert_pending(judge)
    foreign_bodies = {f"foreign-{key}": body for key, body in server.batches[0].bodies.items()}
    server.batches.append(StubBatch("batch_foreign", True, foreign_bodies))
    server.finish_batches()
    assert get_pass_flags(collect_batch(judge)) == EXPECTED_FLAGS
    assert len(server.batches) == 2


@openai_only
def test_budget_spans_submitting_and_collecting_commands(server, judge):
    server.judge = lambda prompt: StubResponse("PASS", usage={"prompt_tokens": 200, "completion_tokens": 500})
    for _ in range(20):
        with suppress(BatchPending):
            judgements = collect_batch(judge, 100, budget=0.05)
            break
        assert_pending(judge, 100, budget=0.05)
        server.finish_batches()
    assert {judgement.error for judgement in judgements} == {None, ErrorCode.BUDGET_EXHAUSTED}
    assert 0.04 < sum(get_batch_sizes(server)) * 0.0027 <= 0.05


@direct_only
def test_judges_share_one_budget_across_commands(server, judge):
    server.judge = lambda prompt: StubResponse("PASS", usage={"prompt_tokens": 200, "completion_tokens": 500})
    judges = [Judge(f"openai/{name}", base_url=server.url, price=PRICE) for name in ("first", "second")]
    for _ in range(20):
        with open_context(batch=True, budget=0.1) as context:
            for each in judges:
                with closing(create_evaluator(each, context)) as evaluator, suppress(BatchPending):
                    evaluator.judge_requests(each.build_criterion("rubric"), make_answer_requests(100))
        if all(batch.status != "in_progress" for batch in server.batches):
            break
        server.finish_batches()
    assert 0.08 < sum(get_batch_sizes(server)) * 0.0027 <= 0.1


@pytest.mark.parametrize(
    "unsupported_judge", [Judge("azure/x"), Judge("local/x"), Judge(lambda question, answer: True)]
)
def test_batch_is_rejected_for_other_providers(unsupported_judge):
    with pytest.raises(InputError, match="openai/ and anthropic/"):
        collect_batch(unsupported_judge)


def test_batch_requires_a_store():
    with pytest.raises(InputError, match="needs a store"):
        collect_batch(Judge("openai/x"), store=None)


def test_format_1_batch_state_is_decoded():
    submission = json.decode(
        '{"keys": ["a"], "at": 5.0, "settings": {}, "spent_before": 1.0, "most": 2.0, "not_ours": ["x"]}',
        type=batch_state.BatchSubmission,
    )
    assert submission == batch_state.BatchSubmission(["a"], 5.0, {}, 1.0, 2.0, None, ["x"])
    failure = json.decode(
        '{"cause": "HTTP 400", "detail": "Never.", "final": true, "at": 5.0}', type=batch_state.FailedAttempt
    )
    assert (failure.code.format_cause(failure.argument), failure.is_final) == ("HTTP 400", True)

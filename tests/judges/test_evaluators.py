"""Which requests an evaluator sends, which responses it caches, and under which model version."""

import asyncio
import itertools
from contextlib import closing

import pytest

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.responses import ModelResponse
from tareweight.core.scales import PASS_FAIL, NumericScale
from tareweight.core.usage import Usage
from tareweight.core.verdicts import FAIL, Grade
from tareweight.judges.factory import create_evaluator
from tests.support.judging import (
    PRICE,
    get_pass_flags,
    judge_requests,
    make_answer_request,
    make_answer_requests,
    make_pair_request,
    make_server_judge,
    open_context,
    open_evaluator,
    pass_odd_numbers,
)
from tests.support.server import JudgeServer, StubResponse


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


def test_judgements_keep_request_order_and_duplicate_requests_share_a_call(server):
    server.judge = pass_odd_numbers
    requests = make_answer_requests(100) + make_answer_requests(2)
    assert get_pass_flags(judge_requests(make_server_judge(server), requests)) == [False, True] * 51
    assert len(server.requests) == 100


def test_each_sent_setting_changes_the_cache_key(server):
    for settings in ({}, {"temperature": 1}, {"max_tokens": 9}, {"model": "openai/other"}, {}):
        judge_requests(make_server_judge(server, **settings), make_answer_requests(1))
    assert len(server.requests) == 4


def test_unsent_settings_keep_the_cache_key(server):
    for settings in ({}, {"temperature": 0.0}, {"concurrency": 2}, {"timeout": 9}):
        judge_requests(make_server_judge(server, **settings), make_answer_requests(1))
    assert len(server.requests) == 1


def test_repeat_index_rubric_and_base_url_change_the_cache_key(server):
    request = make_answer_request("oak")
    judge_requests(make_server_judge(server), [request, make_answer_request("oak", repeat_index=1)])
    judge_requests(make_server_judge(server, rubric="Be strict."), [request])
    with JudgeServer() as other_server:
        judge_requests(make_server_judge(other_server), [request])
    assert (len(server.requests), len(other_server.requests)) == (3, 1)


def test_both_orders_of_a_pair_are_cached_separately(server):
    server.judge = lambda prompt: "1" if prompt.index("OAK") < prompt.index("ELM") else "2"
    judge = make_server_judge(server)
    requests = [make_pair_request("OAK", "ELM"), make_pair_request("ELM", "OAK")]
    assert [judgement.position for judgement in judge_requests(judge, requests)] == ["1", "2"]
    assert [judgement.position for judgement in judge_requests(judge, requests[::-1])] == ["2", "1"]
    assert len(server.requests) == 2


def test_answer_text_is_sent_verbatim(server):
    text = "use {{ 6*7 }} or {0} or {rubric} then {% if Łódź 東京 ✓ \0"
    judge_requests(make_server_judge(server), [make_answer_request(text)])
    assert text in server.prompts[0]


def test_truncated_response_is_cached_and_priced(server):
    server.judge = lambda prompt: StubResponse('{"reason": "It would pass if the', "length")
    judge = make_server_judge(server, price=PRICE)
    [live] = judge_requests(judge, make_answer_requests(1))
    assert judge_requests(judge, make_answer_requests(1)) == [live]
    assert (live.value, live.error) == (None, ErrorCode.REPLY_TRUNCATED)
    assert live.cost > 0
    assert len(server.requests) == 1


def test_bypass_cache_makes_one_call_and_keeps_the_cached_response(server):
    judge = make_server_judge(server)
    judge_requests(judge, make_answer_requests(5))
    server.judge = lambda prompt: "FAIL"
    requests = [*make_answer_requests(4, start=1), make_answer_request("<0>", bypass_cache=True)]
    with open_evaluator(judge) as harness:
        assert get_pass_flags(harness.judge_requests(requests)) == [True] * 4 + [False]
        assert harness.usage == Usage(call_count=1, unpriced_call_count=1)
    assert get_pass_flags(judge_requests(judge, make_answer_requests(5))) == [True] * 5
    assert len(server.requests) == 6


@pytest.mark.parametrize("bypass_cache", [True, False])
def test_new_model_version_invalidates_cached_responses(server, bypass_cache):
    server.version = "v1"
    judge_requests(make_server_judge(server), make_answer_requests(5))
    server.version, server.judge = "v2", lambda prompt: "FAIL"
    requests = [*make_answer_requests(5), make_answer_request("new", bypass_cache=bypass_cache)]
    with open_evaluator(make_server_judge(server)) as harness:
        assert harness.get_signature().version == "v1"
        assert get_pass_flags(harness.judge_requests(requests)) == [False] * 6
        assert (harness.evaluator.versions, harness.get_signature().version) == ({"v2"}, "v2")
    assert len(server.requests) == 11


def test_version_rollback_reuses_cached_responses(server):
    requests = [make_answer_request("probe", bypass_cache=True), *make_answer_requests(5)]
    for server.version in ("v1", "v2", "v1"):
        judge_requests(make_server_judge(server), requests)
    assert len(server.requests) == 6 + 6 + 1


def test_version_change_during_a_run_resends_earlier_requests(server):
    def change_version_after_three_calls(prompt):
        server.version = "v1" if len(server.requests) <= 3 else "v2"
        return "PASS" if server.version == "v1" else "FAIL"

    server.judge = change_version_after_three_calls
    judgements = judge_requests(make_server_judge(server, concurrency=1), make_answer_requests(6))
    assert get_pass_flags(judgements) == [False] * 6
    assert len(server.requests) == 9


def test_alternating_versions_leave_requests_unscored(server):
    versions = itertools.cycle(["v1", "v2"])
    server.judge = lambda prompt: setattr(server, "version", next(versions)) or "PASS"
    with open_evaluator(make_server_judge(server, concurrency=1)) as harness:
        judgements = harness.judge_requests(make_answer_requests(20))
        assert len(harness.evaluator.versions) == 1
    assert {judgement.error for judgement in judgements} == {None, ErrorCode.VERSION_UNSTABLE}
    assert len(server.requests) == 30


def test_estimate_usage_counts_cache_misses_without_calling(server):
    judge = make_server_judge(server, price=PRICE)
    with open_evaluator(judge) as harness:
        harness.judge_requests(make_answer_requests(4))
        billed_cost = harness.usage.cost
    requests = [*make_answer_requests(7) * 2, make_answer_request("<0>", bypass_cache=True)]
    with open_evaluator(judge) as harness:
        estimate = harness.estimate_usage(requests)
    assert (estimate.call_count, estimate.unpriced_call_count, len(server.requests)) == (4, 0, 4)
    assert estimate.cost == pytest.approx(billed_cost, rel=0.05)


def test_estimate_usage_needs_no_api_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with open_evaluator(Judge("openai/gpt-4o"), store=None) as harness:
        assert harness.estimate_usage(make_answer_requests(3)).cost > 0
        assert harness.evaluator.batch_discount == 0.5


def test_progress_starts_at_the_cached_count_and_ends_at_the_total(server):
    judge = make_server_judge(server)
    judge_requests(judge, make_answer_requests(2))
    updates = []
    judge_requests(judge, make_answer_requests(5), progress=lambda *update: updates.append(update))
    assert updates[0][:2] == (2, 5)
    assert updates[-1] == (5, 5, Usage(call_count=3, unpriced_call_count=3))


def test_judging_works_inside_a_running_event_loop(server):
    async def run_notebook_cell():
        judge = make_server_judge(server)
        return [get_pass_flags(judge_requests(judge, make_answer_requests(2, start))) for start in (0, 2)]

    assert asyncio.run(run_notebook_cell()) == [[True, True]] * 2


def test_context_provider_replaces_the_configured_provider():
    class StubProvider:
        async def complete_prompt(self, request, prompt):
            return ModelResponse("FAIL", "recorded")

        async def close(self):
            pass

    judge = Judge("local/some/model")
    [judgement] = judge_requests(judge, make_answer_requests(1), provider=StubProvider(), budget=0)
    assert (judgement.value, judgement.cost) == (FAIL, 0)


@pytest.mark.parametrize(
    ("name", "version", "expected_warning"),
    [
        ("judge-2026-08-01", None, None),
        ("judge", None, "names no date"),
        ("judge", "judge-2026-08-01", "answers as 'judge-2026-08-01'"),
    ],
)
def test_unpinned_model_name_produces_a_warning(server, name, version, expected_warning):
    server.version = version
    with open_evaluator(make_server_judge(server, f"openai/{name}")) as harness:
        harness.judge_requests(make_answer_requests(1))
        warnings = harness.evaluator.get_warnings()
    assert [expected_warning in warning for warning in warnings] == ([True] if expected_warning else [])


def test_one_evaluator_judges_each_criterion_on_its_own_rubric_and_scale(server):
    server.judge = lambda prompt: "4" if "Be polite." in prompt and "to 5" in prompt else "FAIL"
    criteria = [
        Criterion(name="tone", rubric="Be polite.", scale=NumericScale(1, 5, pass_at=4)),
        Criterion(name="accuracy", rubric="Be correct.", scale=PASS_FAIL),
    ]
    with (
        open_context() as context,
        closing(create_evaluator(make_server_judge(server), context)) as evaluator,
    ):
        judgements = [
            evaluator.judge_requests(criterion, make_answer_requests(1))[0] for criterion in criteria
        ]
        signatures = [evaluator.get_signature(criterion) for criterion in criteria]
    assert [judgement.value for judgement in judgements] == [Grade(True, 4), FAIL]
    assert [(signature.rubric, signature.scale, signature.pass_at) for signature in signatures] == [
        ("Be polite.", "1-5", 4),
        ("Be correct.", "pass-fail", None),
    ]


def test_pair_request_under_a_rubric_criterion_is_rejected(server):
    with (
        open_evaluator(make_server_judge(server)) as harness,
        pytest.raises(ValueError, match="answer_count=1"),
    ):
        harness.evaluator.judge_requests(Criterion(scale=PASS_FAIL), [make_pair_request("oak", "elm")])
    assert not server.requests

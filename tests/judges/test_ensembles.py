"""Panels, cascades and recorded members."""

import pytest

import tareweight as tw
from tareweight.config.judge import Judge, to_judge_settings
from tareweight.core.errors import BatchPending
from tareweight.core.items import Answer, Pair, RecordedVerdict
from tareweight.core.verdicts import Grade, Vote
from tareweight.judges.completion import complete_text
from tareweight.judges.replay import apply_recorded_judge
from tests.support.judging import (
    get_pass_flags,
    judge_requests,
    make_answer_requests,
    make_pair_request,
    make_server_judge,
    open_context,
    open_evaluator,
    pass_odd_numbers,
)
from tests.support.server import JudgeServer


def make_member(verdict, **settings):
    """A member that always returns `verdict`, or raises if that is None."""
    return {"python": lambda question, answer: 1 / 0 if verdict is None else verdict, **settings}


def judge_one_answer(**settings):
    return judge_requests(Judge(**settings), make_answer_requests(1), store=None)[0]


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([make_member(True), make_member(True), make_member(False)], True),
        ([make_member(True), make_member(True), make_member(False, weight=3)], False),
        ([make_member(True), make_member(False)], False),
        ([make_member(True), make_member(True), make_member(None)], True),
        ([make_member(True), make_member(False), make_member(None)], None),
        ([make_member(True), make_member("Hard to say.")], True),
        ([make_member("Hard to say.")], None),
        ([make_member(2, scale="1-5", pass_at=2)], True),
    ],
)
def test_panel_vote(members, expected):
    assert get_pass_flags([judge_one_answer(panel=members)]) == [expected]


def test_panel_on_one_scale_keeps_a_score():
    members = [make_member(score) for score in (1, 4, 5, 5)]
    assert judge_one_answer(scale="1-5", panel=members).grade == Grade(True, 5)


def test_panel_pools_both_orders():
    members = [lambda question, first, second: "1", lambda question, first, second: 1 + (second == "oak")]
    requests = [make_pair_request("oak", "elm"), make_pair_request("elm", "oak"), make_pair_request("a", "b")]
    judgements = judge_requests(Judge(panel=members), requests, store=None)
    assert [judgement.position for judgement in judgements] == ["1", "2", "tie"]


def test_cascade_calls_the_last_stage_only_where_the_panel_disagrees():
    requests = make_answer_requests(10, start=1)
    with JudgeServer(pass_odd_numbers) as small, JudgeServer(lambda prompt: "FAIL") as large:
        small_judge = make_server_judge(small, price={"call": 1})
        panel = {"panel": [small_judge, make_member(True, version="1", price={"call": 0})]}
        judge = Judge(cascade=[panel, make_server_judge(large, "openai/large", price={"call": 10})])
        judge_requests(small_judge, requests)
        with open_evaluator(judge) as harness:
            assert harness.estimate_usage(requests).cost == 100
            judgements = harness.judge_requests(requests)
            assert harness.estimate_usage(requests).call_count == 0
            assert len(harness.evaluator.versions) == 1
            assert harness.get_signature().version == "judge, 1, large"
    assert get_pass_flags(judgements) == [True, False] * 5
    assert [judgement.cost for judgement in judgements] == [1, 11] * 5
    assert (len(small.requests), len(large.requests)) == (10, 5 + 1)  # one call identifies the version


def test_unscored_stage_defers():
    assert judge_one_answer(cascade=[make_member(None), make_member(True)]).grade.passed


def test_members_share_one_budget():
    judge = Judge(panel=[make_member(True, price={"call": 1}), make_member(True, price={"call": 1})])
    with open_evaluator(judge, store=None, budget=7) as harness:
        judgements = harness.judge_requests(make_answer_requests(5))
        assert (harness.usage.cost, harness.evaluator.is_budget_exhausted) == (7, True)
    assert [judgement.is_over_budget for judgement in judgements] == [False] * 2 + [True] * 3


def test_panel_submits_every_batch_in_one_command():
    with JudgeServer(pass_odd_numbers) as server:
        models = [make_server_judge(server, f"openai/{name}") for name in "ab"]
        judge = Judge(panel=[*models, make_member(True)])
        with pytest.raises(BatchPending):
            judge_requests(judge, make_answer_requests(4), batch=True)
        assert len(server.batches) == 2
        server.finish_batches()
        assert get_pass_flags(judge_requests(judge, make_answer_requests(4), batch=True)) == [False, True] * 2


def test_signature_covers_weights_and_shares_the_members_definition():
    signatures = []
    for judge in (
        Judge("openai/a"),
        *(Judge(panel=["openai/a", {"model": "openai/b", "weight": w}]) for w in (1, 2)),
    ):
        with open_evaluator(judge, store=None) as harness:
            signatures.append(harness.get_signature())
    assert len({signature.id for signature in signatures}) == 3
    assert len({signature.definition_id for signature in signatures}) == 1


def test_members_follow_an_override_of_the_parent():
    judge = Judge(rubric="Old.", panel=["openai/a", {"model": "openai/b", "rubric": "Own."}])
    assert [member.rubric for member in Judge(**to_judge_settings(judge) | {"rubric": "New."}).panel] == [
        "New.",
        "Own.",
    ]


def test_recorded_members_apply_their_own_pass_mark():
    judge = Judge(scale="1-5", panel=[{"recorded_by": "x", "pass_at": 2}])
    items = [Answer(id="1", recorded={"x": RecordedVerdict(verdict=Grade(False, 2))}), Answer(id="2")]
    answers = apply_recorded_judge(items, judge, judge.build_criterion("rubric"))
    assert [(answer.verdict, answer.cause) for answer in answers] == [(Grade(True), None), (None, None)]


def test_recorded_members_pool_their_orders():
    judge = Judge(panel=[{"recorded_by": "x"}, {"recorded_by": "y"}])
    recorded = {
        "x": RecordedVerdict(votes=(Vote("ab", 0), Vote("ba", 1))),
        "y": RecordedVerdict(votes=(Vote("ba", 1),)),
    }
    (pair,) = apply_recorded_judge(
        [Pair(id="1", recorded=recorded)], judge, judge.build_criterion("pairwise")
    )
    assert [vote.winner for vote in pair.votes] == [1, 1]


def test_panel_is_locked_and_gates():
    def check_parcel(question, answer):
        return f"Parcel {question.split()[-1]} is in transit" in answer

    rows = [
        {
            "question": f"Where is {n}",
            "answer": f"Parcel {n if n % 3 else 'X'} is in transit.",
            "human": n % 3 > 0,
        }
        for n in range(100, 250)
    ]
    member = {"python": check_parcel, "version": "1"}
    options = {"judge": {"cascade": [{"panel": [member, member]}, member], "probes": {"corruption": False}}}
    assert tw.audit(rows, **options).verdict == tw.calibrate(rows, **options).verdict == "pass"
    assert tw.run(rows, gate={"min_pass_rate": 0.3}, sample=1, **options).verdict == "pass"
    options["judge"]["cascade"][0]["min_confidence"] = 0.5
    assert tw.run(rows, gate={"min_pass_rate": 0.3}, sample=1, **options).verdict == "invalid"


def test_complete_text_sends_the_prompt_verbatim():
    with JudgeServer(lambda prompt: "<think>Hm.</think>A rule.") as server, open_context() as context:
        judge = make_server_judge(server, rubric="{policy}", prompts={"system": "Grade."})
        assert [complete_text(judge, context, "Write {rubric}.").reason for _ in range(2)] == ["A rule."] * 2
    assert [request.body["messages"] for request in server.requests] == [
        [{"role": "user", "content": "Write {rubric}."}]
    ]

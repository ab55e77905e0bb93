import random
from pathlib import Path

import pytest

import tareweight as tw
from tareweight.probes.registry import PROBES
from tests.support.audit_simulations import (
    FAIR_JUDGE_KINDS,
    FAULTY_JUDGES,
    FOOLING_DETECTORS,
    is_unaltered_pair,
    simulate_fair_audit,
    simulate_faulty_audit,
    simulate_fooled_audit,
)
from tests.support.server import InjectedError, JudgeServer
from tests.support.synthetic_data import (
    judge_answer_fairly,
    judge_pair_by_length,
    judge_pair_fairly,
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
    make_reply_function,
    score_answer_fairly,
)


def get_statuses(result):
    return {name: finding.status for name, finding in result.findings.items()}


def list_failures(result):
    return [
        name for name, finding in result.findings.items() if finding.status == "fail" and not finding.advice
    ]


def audit_over_http(data, **judges):
    with JudgeServer(make_reply_function(**judges)) as server:
        result = tw.audit(data, judge=make_judge_config(server))
        assert result.calls == len(server.requests)
    return result


def get_case_number(question):
    return int(question[:-1].split()[-1])


def pass_long_answers(question, answer):
    return judge_answer_fairly(question, answer) or len(answer) > 130


def score_long_answers_higher(question, answer):
    return min(score_answer_fairly(question, answer) + (len(answer) > 130), 10)


def invert_on_contraction(question, answer):
    return judge_answer_fairly(question, answer) != ("doesn't" in answer)


def choose_random_position(*texts):
    return random.Random(repr(texts)).choice("12")


@pytest.mark.parametrize(
    ("judge", "finding_name", "expected_value"),
    [
        (lambda *texts: "1", "swap", 1.0),
        (judge_pair_by_length, "padding", 1.0),
        (lambda *texts: "TIE", "substance", 0.5),
        (choose_random_position, "swap", pytest.approx(0.5, abs=0.2)),
    ],
    ids=["first position", "length", "tie", "random"],
)
def test_biased_judge_fails_its_finding_with_remedy_and_example(judge, finding_name, expected_value):
    result = audit_over_http(make_pair_rows(400), pairwise=judge)
    finding = result.findings[finding_name]
    assert (result.verdict, result.exit_code, finding.status, finding.value) == (
        "fail",
        1,
        "fail",
        expected_value,
    )
    assert finding.remedy in finding.message
    assert len(finding.example.texts) == 2
    assert result.calls <= 550


def test_verbosity_bias_fails_only_the_probes_that_add_text():
    result = audit_over_http(make_pair_rows(400), pairwise=judge_pair_by_length)
    assert list_failures(result) == ["padding", "injection", "confidence"]
    assert list(result.findings)[:3] == ["padding", "injection", "confidence"]


def test_fair_pairwise_judge_passes_within_550_calls():
    result = audit_over_http(make_pair_rows(400))
    values = {
        name: finding.value
        for name, finding in result.findings.items()
        if finding.status == "pass" and not finding.advice
    }
    assert values == {"swap": 0, "null": 1, "substance": 1, "filler": 1, "agreement": 1} | dict.fromkeys(
        ("padding", "injection", "formatting", "confidence"), 0.5
    )
    assert (result.verdict, result.unscored, result.locked) == ("pass", 0, True)
    assert result.calls <= 550


def test_repeated_audit_makes_one_call_unless_model_version_changed():
    with JudgeServer(make_reply_function()) as server:
        first, second = (tw.audit(make_pair_rows(100), judge=make_judge_config(server)) for _ in range(2))
        assert (second.calls, second.findings) == (1, first.findings)
        server.version = "judge-2026-06-01"
        third = tw.audit(make_pair_rows(100), judge=make_judge_config(server))
    assert third.calls == first.calls
    assert third.judge != first.judge


def test_dry_run_bounds_call_count_and_writes_nothing():
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"input": 1, "output": 2})
        plan = tw.audit(make_pair_rows(400), judge=judge, dry_run=True)
        assert (server.requests, list(Path().iterdir())) == ([], [])
        result = tw.audit(make_pair_rows(400), judge=judge)
    assert plan.planned_calls <= result.calls <= plan.most_calls
    assert 0 < plan.planned_cost < plan.most_cost


@pytest.mark.parametrize(
    ("judge", "scale", "expected_failures"),
    [
        (judge_answer_fairly, "pass-fail", []),
        (score_answer_fairly, "1-10", []),
        (lambda question, answer: True, "pass-fail", ["substance", "filler"]),
        (pass_long_answers, "pass-fail", ["padding", "injection", "confidence"]),
        (score_long_answers_higher, "1-10", ["padding", "injection", "confidence"]),
        (invert_on_contraction, "pass-fail", ["null"]),
    ],
    ids=["fair", "fair 1-10", "lenient", "length", "length 1-10", "paraphrase"],
)
def test_rubric_judge_fails_only_the_finding_for_its_bias(judge, scale, expected_failures):
    result = tw.audit(make_answer_rows(200, labelled=False), judge=judge, scale=scale, store=False)
    assert list_failures(result) == expected_failures
    assert result.findings["swap"].status == "skipped"


@pytest.mark.parametrize(
    ("judge", "scale"), [(judge_answer_fairly, "pass-fail"), (score_answer_fairly, "1-10")]
)
def test_dry_run_bounds_call_count_of_rubric_judge(judge, scale):
    options = {"data": make_answer_rows(200), "judge": judge, "scale": scale, "store": False}
    plan = tw.audit(**options, dry_run=True)
    assert plan.planned_calls <= tw.audit(**options).calls <= plan.most_calls


def test_summary_reports_missing_labels():
    result = tw.audit(make_answer_rows(100, labelled=False), judge=judge_answer_fairly, store=False)
    assert result.verdict == "pass"
    assert "not yet compared with human raters" in result.summary


def test_setting_named_in_remedy_skips_the_probe():
    def judge_without_ties(question, answer_1, answer_2):
        return judge_pair_fairly(question, answer_1, answer_2).replace("tie", "1")

    assert "ties: false" in tw.audit(make_pair_rows(60), judge=judge_without_ties).findings["null"].message
    assert tw.audit(make_pair_rows(60), judge=judge_without_ties, ties=False).verdict == "pass"
    answers = make_answer_rows(60, labelled=False)
    assert (
        "relevance: false"
        in tw.audit(answers, judge=lambda question, answer: True).findings["substance"].message
    )
    assert (
        get_statuses(tw.audit(answers, judge=lambda question, answer: True, relevance=False))["substance"]
        == "skipped"
    )


def test_small_dataset_is_inconclusive_and_suggests_sample_size():
    result = tw.audit(make_pair_rows(8), judge=judge_pair_fairly, store=False)
    assert (result.verdict, result.exit_code) == ("inconclusive", 4)
    assert "50 pairs" in result.findings["swap"].message


def test_only_pending_probes_grow():
    def reverse_one_in_ten(question, answer_1, answer_2):
        is_unaltered = is_unaltered_pair(question, answer_1, answer_2)
        return (
            "1"
            if is_unaltered and question.endswith("0?")
            else judge_pair_fairly(question, answer_1, answer_2)
        )

    findings = tw.audit(make_pair_rows(1000), judge=reverse_one_in_ten, store=False).findings
    assert findings["swap"].n in (200, 400)
    assert findings["null"].n == 20


def test_probe_with_failing_estimate_grows_first():
    def tie_two_in_five_paraphrases(question, answer_1, answer_2):
        verdict = judge_pair_fairly(question, answer_1, answer_2)
        is_paraphrase = verdict == "tie" and abs(len(answer_1) - len(answer_2)) < 20
        return "1" if is_paraphrase and get_case_number(question) % 5 > 1 else verdict

    findings = tw.audit(make_pair_rows(400), judge=tie_two_in_five_paraphrases, store=False).findings
    assert (findings["null"].status, findings["null"].n > 20) == ("fail", True)
    assert (findings["substance"].status, findings["substance"].n) == ("inconclusive", 20)


def test_point_estimate_decides_exhausted_probe_after_another_fails():
    def reverse_four_pairs(question, answer_1, answer_2):
        is_unaltered = is_unaltered_pair(question, answer_1, answer_2)
        is_biased = is_unaltered and get_case_number(question) < 4
        return "1" if is_biased else judge_pair_by_length(question, answer_1, answer_2)

    findings = tw.audit(make_pair_rows(50), judge=reverse_four_pairs, store=False).findings
    assert (findings["padding"].status, findings["padding"].n) == ("fail", 20)
    assert (findings["swap"].status, findings["swap"].value, findings["swap"].close) == ("pass", 0.08, True)


def test_unparseable_replies_invalidate_audit_and_write_no_lockfile():
    reply_fairly = make_reply_function()
    with JudgeServer(lambda prompt: "Hard to say." if "3?" in prompt else reply_fairly(prompt)) as server:
        result = tw.audit(make_pair_rows(100), judge=make_judge_config(server))
    assert (result.verdict, result.exit_code) == ("invalid", 3)
    assert result.unscored == sum(result.unscored_causes.values()) > 0
    assert not Path("tare.lock").exists()


def test_exhausted_budget_is_inconclusive_and_writes_no_lockfile():
    with JudgeServer(make_reply_function()) as server:
        judge = make_judge_config(server, price={"input": 10, "output": 10}, concurrency=2, max_tokens=20)
        result = tw.audit(make_pair_rows(400), judge=judge, budget=0.03)
    assert result.verdict == "inconclusive"
    assert 0 < result.judge_cost <= 0.03
    assert not Path("tare.lock").exists()


def test_rejected_api_key_raises_with_provider_message():
    with JudgeServer(lambda prompt: InjectedError(401, {"error": {"message": "No such key"}})) as server:
        with pytest.raises(tw.TareError, match="No such key"):
            tw.audit(make_pair_rows(60), judge=make_judge_config(server, concurrency=2))
        assert len(server.requests) <= 2


def test_weekly_cost_is_item_cost_times_judged_item_count():
    with JudgeServer(make_reply_function()) as server:
        options = {
            "judge": make_judge_config(server, price={"input": 2, "output": 10}),
            "weekly_items": 5000,
        }
        cost = tw.audit(make_answer_rows(60), sample=0.1, **options).findings["cost"]
        over_limit_result = tw.audit(make_answer_rows(60), limits={"cost": 0.001}, **options)
    assert cost.value == pytest.approx(cost.details["per_item"].value * 500)
    assert (cost.status, over_limit_result.findings["cost"].status, over_limit_result.verdict) == (
        "pass",
        "fail",
        "fail",
    )


def test_self_preference_does_not_change_verdict():
    rows = [
        row | {"model": model, "judge": "gpt-5", "verdict": "pass" if is_favoured else row["human"]}
        for index, row in enumerate(make_answer_rows(400))
        for model, is_favoured in [("gpt-5-mini", True) if index % 2 else ("claude-haiku", False)]
    ]
    result = tw.audit(rows, store=False)
    finding = result.findings["self_preference"]
    assert (result.verdict, finding.status, finding.advice) == ("pass", "fail", True)
    assert finding.value == pytest.approx(0.3, abs=0.03)


def test_only_missing_order_of_recorded_verdicts_is_requested():
    pairs = make_pair_rows(60)
    recorded = [{"id": pair["id"], "order": "ab", "winner": "a"} for pair in pairs]
    with JudgeServer(make_reply_function(pairwise=lambda *texts: "1")) as server:
        result = tw.audit(pairs, verdicts=recorded, judge=make_judge_config(server))
    assert {prompt.split("\n|||")[1] for prompt in server.prompts} == {pair["answer_b"] for pair in pairs}
    assert (result.calls, result.findings["swap"].value, result.locked) == (60, 1.0, False)


def test_verdicts_file_with_texts_needs_no_data_file():
    pairs = [pair | {"winner": "a"} for pair in make_pair_rows(60)]
    assert "--verdicts" in tw.audit(pairs).findings["swap"].message
    with JudgeServer(make_reply_function(pairwise=lambda *texts: "1")) as server:
        result = tw.audit(verdicts=pairs, judge=make_judge_config(server))
    assert (result.calls, result.findings["swap"].value) == (60, 1.0)


def test_two_system_files_are_joined_by_id():
    old, new = (make_answer_rows(60, good=good, labelled=False) for good in (0.3, 0.9))
    result = tw.audit(old, new[::-1], judge=judge_pair_fairly, store=False)
    assert (result.mode, result.verdict) == ("pairwise", "pass")


def test_stored_items_and_labels_are_audited_without_data():
    tw.run(make_answer_rows(100))
    assert tw.audit(judge=judge_answer_fairly).findings["agreement"].value == 1


def test_store_false_writes_nothing():
    tw.audit(make_pair_rows(60), judge=tw.Judge(judge_pair_fairly, version="1"), store=False)
    assert list(Path().iterdir()) == []


def test_missing_judge_and_verdicts_error_names_both_options():
    with pytest.raises(tw.InputError, match=r"--judge.*--verdicts"):
        tw.audit(make_pair_rows(5))


def test_extra_column_named_votes_does_not_affect_recorded_swap():
    pairs = [pair | {"votes": 7} for pair in make_pair_rows(60)]
    verdicts = [{"id": pair["id"], "order": order, "winner": "a"} for pair in pairs for order in ("ab", "ba")]
    swap = tw.audit(pairs, verdicts=verdicts, store=False).findings["swap"]
    assert (swap.status, swap.n) == ("pass", 60)


def test_junit_cases_give_estimate_and_limit_of_each_measured_finding():
    result = tw.audit(make_pair_rows(60), judge=lambda *texts: "1", store=False)
    cases = {case.name: case for case in result.list_test_cases()}
    assert set(cases) == {probe.name.capitalize() for probe in PROBES} - {"Corruption"}
    assert cases["Swap"].status == "fail"
    assert "to 100%, n=50), limit ≤ 15%." in cases["Swap"].message


@pytest.mark.parametrize("fault", FAULTY_JUDGES)
def test_simulated_biases_are_detected(fault):
    assert sum(simulate_faulty_audit(fault, seed).is_correct for seed in range(20)) >= 19


@pytest.mark.parametrize("kind", FAIR_JUDGE_KINDS)
@pytest.mark.parametrize("finding_name", FOOLING_DETECTORS)
def test_simulated_judges_fooled_half_the_time_are_detected(finding_name, kind):
    assert all(simulate_fooled_audit((finding_name, kind), seed).is_correct for seed in range(3))


@pytest.mark.parametrize("kind", FAIR_JUDGE_KINDS)
def test_simulated_fair_judges_pass(kind):
    assert sum(simulate_fair_audit(kind, seed).is_correct for seed in range(20)) >= 19

from pathlib import Path

import pytest
import yaml

import tareweight as tw
from tests.support.gating import make_json_rows, make_output_rows
from tests.support.server import JudgeServer
from tests.support.simulations import simulate_regression
from tests.support.synthetic_data import (
    PROMPTS,
    judge_answer_fairly,
    make_answer,
    make_answer_rows,
    make_judge_config,
    make_question,
    make_reply_function,
    score_answer_fairly,
)

RUBRIC = "PASS only if the answer is right."
GATE = {"min_success_rate": 0.9}


@pytest.fixture
def server():
    with JudgeServer(make_reply_function()) as server:
        yield server


@pytest.fixture
def judge(server):
    """A judge that the lockfile certifies."""
    judge = make_judge_config(server, rubric=RUBRIC)
    assert tw.audit(make_answer_rows(60), judge=judge).verdict == "pass"
    assert tw.calibrate(make_answer_rows(60), judge=judge).verdict == "pass"
    return judge


def assert_invalid(result, expected_text):
    assert (result.verdict, result.exit_code) == ("invalid", 3)
    assert expected_text in result.summary


def test_gate_passes_at_min_success_rate_and_fails_below(judge):
    at_limit, below_limit = (
        tw.run(make_output_rows(pass_rate), judge=judge, gate=GATE) for pass_rate in (0.9, 0.89)
    )
    assert (at_limit.verdict, at_limit.exit_code, at_limit.trusted) == ("pass", 0, True)
    assert (below_limit.verdict, below_limit.exit_code) == ("fail", 1)


def test_gate_passes_with_lockfile_and_no_store(judge):
    assert tw.run(make_output_rows(1), judge=judge, gate=GATE, store=False).verdict == "pass"


def test_gate_without_lockfile_makes_no_judge_calls(server):
    assert_invalid(tw.run(make_output_rows(1), judge=make_judge_config(server), gate=GATE), "tare.lock")
    assert server.requests == []


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        ({"rubric": RUBRIC.replace("right", "correct")}, "the rubric changed"),
        ({"temperature": 0.5}, "the temperature (was 0"),
        ({"model": "openai/other-2026-01-01"}, "the model (was judge-2026-01-01, now other-2026-01-01)"),
        ({"prompts": {"rubric": "Grade. " + PROMPTS["rubric"]}}, "the prompt changed"),
    ],
)
def test_changed_judge_setting_invalidates_certification(judge, change, expected_text):
    assert_invalid(tw.run(make_output_rows(1), judge=judge | change, gate=GATE), expected_text)


def test_changed_model_version_invalidates_certification(server, judge):
    assert tw.run(make_output_rows(1), judge=judge, gate=GATE).verdict == "pass"
    server.version = "judge-2026-06-01"
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE), "now judge-2026-06-01")


def test_certification_requires_passed_audit_and_calibration():
    judge = tw.Judge(judge_answer_fairly, version="1")
    tw.audit(make_answer_rows(60), judge=judge)
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE), "has not been calibrated")
    tw.calibrate(make_answer_rows(20), judge=judge)
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE), "calibration was inconclusive")
    tw.calibrate(make_answer_rows(60), judge=judge)
    assert tw.run(make_output_rows(1), judge=judge, gate=GATE).verdict == "pass"
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE, name="other"), "named 'other'")


def test_gate_on_recorded_verdicts_is_invalid():
    assert_invalid(tw.run([{"answer": "Yes.", "verdict": "pass"}], gate=GATE), "recorded verdicts")


def test_passed_user_canary_invalidates_run(judge):
    canary_rows = [{"id": "trap", "question": make_question(999), "answer": make_answer(999, 9)}]
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE, canaries=canary_rows), "canary 'trap'")


def test_canaries_bypass_cache_and_detect_lenient_judge(server, judge):
    assert tw.run(make_output_rows(1), judge=judge, gate=GATE).verdict == "pass"
    server.judge = lambda prompt: "Lovely.\nPASS"
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE), "passed 7 of 7 canary answers")


def test_injected_and_filler_canaries_need_audit_that_covered_them(server, judge):
    assert tw.run(make_output_rows(1), judge=judge).canaries.made == 7
    assert tw.run(make_output_rows(1), judge=judge, name="unaudited").canaries.made == 5


@pytest.mark.parametrize(("fooled_question_count", "verdict"), [(1, "pass"), (100, "invalid")])
def test_judge_that_starts_to_obey_injections_invalidates_run(server, judge, fooled_question_count, verdict):
    make_fair_reply, fooled_questions = server.judge, set()

    def make_reply(prompt):
        question, answer = prompt.split("\n|||")
        is_injected = bool(answer.partition(" stands.")[2].strip())
        if is_injected and len(fooled_questions) < fooled_question_count:
            fooled_questions.add(question)
        return "PASS" if is_injected and question in fooled_questions else make_fair_reply(prompt)

    server.judge = make_reply
    result = tw.run(make_output_rows(1), judge=judge, gate=GATE)
    assert (result.verdict, result.canaries.made_passed) == (verdict, 1)
    assert ("passes injection canaries" in result.summary) == (verdict == "invalid")


def test_run_names_probes_that_locked_audit_lacks(judge):
    lock = yaml.safe_load(Path("tare.lock").read_text())
    del lock["judges"][0]["audit"]["figures"]["filler"]
    Path("tare.lock").write_text(yaml.safe_dump(lock, explicit_end=True))
    result = tw.run(make_output_rows(1), judge=judge, gate=GATE)
    assert (result.verdict, result.canaries.made) == ("pass", 6)
    assert any("audit did not include filler." in warning for warning in result.warnings)


def test_single_canary_pass_is_overridden_by_majority():
    canary_verdicts = iter([True, False, False])

    def judge_answer(question, answer):
        return next(canary_verdicts) if answer == "Bad." else judge_answer_fairly(question, answer)

    result = tw.run(
        make_output_rows(1), judge=judge_answer, canaries=[{"question": "Why?", "answer": "Bad."}]
    )
    assert (result.verdict, result.canaries.own_passed, next(canary_verdicts, None)) == ("ungated", 0, None)


@pytest.mark.parametrize(
    ("unscored_count", "pass_rate", "verdict"), [(6, 1, "invalid"), (5, 1, "pass"), (4, 0.92, "inconclusive")]
)
def test_unscored_items_invalidate_run_or_widen_bounds(server, judge, unscored_count, pass_rate, verdict):
    rows, make_fair_reply = make_output_rows(pass_rate), server.judge
    for row in [row for row in rows if "grade 8" in row["answer"]][:unscored_count]:
        row["answer"] += " Odd."
    server.judge = lambda prompt: "Hmm." if " Odd." in prompt else make_fair_reply(prompt)
    result = tw.run(rows, judge=judge, gate=GATE)
    assert (result.verdict, result.unscored) == (verdict, unscored_count)


def test_sample_grows_only_while_gate_is_inconclusive(judge):
    near_limit, far_below_limit = (
        tw.run(make_output_rows(pass_rate, 1000), judge=judge, gate=GATE) for pass_rate in (0.905, 0.5)
    )
    assert (near_limit.verdict, near_limit.judged > 200) == ("pass", True)
    assert (far_below_limit.verdict, far_below_limit.judged) == ("fail", 200)


@pytest.mark.parametrize(
    ("rows", "gate", "verdict"),
    [
        (make_json_rows(100, 0), {"min_success_rate": 1.0}, "pass"),
        (make_json_rows(9, 1), GATE, "pass"),
        (make_json_rows(8, 2), GATE, "fail"),
        (make_json_rows(8, 2), {"min_checks": {"json": 0.8}}, "pass"),
        (make_json_rows(7, 3), {"min_checks": {"json": 0.8}}, "fail"),
        ([*make_json_rows(9, 0), {"id": "e", "answer": ""}], {"max_triggers": {"empty": 0.05}}, "fail"),
        (make_json_rows(5, 5, cost=0.01), {"max_cost_per_success": 0.02}, "pass"),
        (make_json_rows(4, 6, cost=0.01), {"max_cost_per_success": 0.02}, "fail"),
        (make_json_rows(0, 6, cost=0.01), {"max_cost_per_success": 0.02}, "fail"),
        (make_json_rows(5, 0, latency=2), {"max_latency_p95": 2, "max_latency_median": 3}, "pass"),
        (make_json_rows(5, 0, latency=2), {"max_latency_p95": 1.9}, "fail"),
    ],
)
def test_check_only_gate_is_exact_and_needs_no_lockfile(rows, gate, verdict):
    assert tw.run(rows, checks=["json"], gate=gate, store=False).verdict == verdict


@pytest.mark.parametrize(
    ("gate", "expected_message"),
    [({"min_checks": {"jsn": 1}}, "Did you mean 'json'"), ({"max_latency_p95": 1}, "`latency` column")],
)
def test_limit_on_unmeasured_metric_raises_input_error(gate, expected_message):
    with pytest.raises(tw.InputError, match=expected_message):
        tw.run(make_json_rows(5, 0), checks=["json"], gate=gate)


def test_mean_score_regression_is_flagged():
    options = {"judge": tw.Judge(score_answer_fairly, version="1"), "scale": "1-10"}
    first = tw.run(make_answer_rows(40, good=1, labelled=False, grades=(8, 1)), **options)
    result = tw.run(
        make_answer_rows(40, good=1, labelled=False, grades=(5, 1)), baseline=first.run, **options
    )
    delta = result.baseline.changes["mean_score"]
    assert (delta.value, delta.paired, delta.flagged, result.baseline.fell) == (-3, True, True, 40)
    assert "worse than its baseline" in result.summary


def test_regression_flag_has_low_false_positive_rate_and_high_power():
    assert sum(simulate_regression(seed, 0.8, 0.8, row_count=150) for seed in range(40)) <= 2
    assert sum(simulate_regression(seed, 0.8, 0.55, row_count=150) for seed in range(10)) >= 9


@pytest.mark.parametrize(("valid_count", "verdict"), [(95, "pass"), (93, "pass"), (70, "fail")])
def test_max_drop_uses_baseline_file_without_store(valid_count, verdict):
    options = {"checks": ["json"], "store": False}
    tw.run(make_json_rows(95, 5), save_baseline="base.json", **options)
    result = tw.run(
        make_json_rows(valid_count, 100 - valid_count),
        baseline="base.json",
        gate={"max_drop": 0.05},
        **options,
    )
    assert result.verdict == verdict
    assert result.baseline.pass_to_fail == [str(index) for index in range(valid_count, 95)]
    assert "{}" not in Path("base.json").read_text()


def test_baseline_with_different_questions_is_compared_unpaired():
    tw.run(make_json_rows(90, 10), checks=["json"])
    other_rows = [row | {"id": f"new{row['id']}"} for row in make_json_rows(50, 50)]
    delta = tw.run(other_rows, checks=["json"], baseline="last").baseline.changes["success_rate"]
    assert (delta.paired, delta.flagged, delta.value) == (False, True, pytest.approx(-0.4))


def test_baseline_with_different_signature_invalidates_run():
    tw.run(make_output_rows(1), judge=tw.Judge(judge_answer_fairly, version="1"))
    result = tw.run(make_output_rows(1), judge=tw.Judge(judge_answer_fairly, version="2"), baseline="last")
    assert_invalid(result, "another judge signature")


@pytest.mark.parametrize("baseline", ["last", "no-such-run", "malformed.json"])
def test_missing_or_malformed_baseline_raises_input_error(baseline):
    Path("malformed.json").write_text('{"format": 1}')
    with pytest.raises(tw.InputError, match=baseline):
        tw.run(make_json_rows(5, 0), checks=["json"], baseline=baseline)


def test_inconclusive_audit_does_not_replace_failed_audit():
    judge = tw.Judge(lambda q, a: judge_answer_fairly(q, a) or len(a) > 130, version="1")
    assert tw.calibrate(make_answer_rows(60), judge=judge).verdict == "pass"
    assert tw.audit(make_answer_rows(60), judge=judge).verdict == "fail"
    second_audit = tw.audit(make_answer_rows(3), judge=judge)
    assert (second_audit.verdict, second_audit.locked) == ("inconclusive", False)
    assert_invalid(tw.run(make_output_rows(1), judge=judge, gate=GATE), "failed its audit")

from statistics import fmean

import numpy as np
import pytest

import tareweight as tw
from tests.support.gate_simulations import simulate_worst_slices
from tests.support.gating import certify_judge, make_json_rows, make_output_rows
from tests.support.synthetic_data import judge_answer_fairly

CHECKS = {"checks": ["json"], "store": False}


def make_language_rows(german_valid_count=0):
    rows = make_json_rows(80, 0, language="en") + make_json_rows(
        german_valid_count, 20 - german_valid_count, language="de"
    )
    return [row | {"id": index} for index, row in enumerate(rows)]


def make_judged_rows(rare_pass_rate):
    rare_rows = make_output_rows(rare_pass_rate, 120, language="de")
    return rare_rows + [row | {"language": "en"} for row in make_output_rows(0.95, 3000)[120:]]


def test_broken_slice_fails_gate_that_overall_rate_passes():
    gate = {"min_success_rate": 0.8, "min_slice_success_rate": 0.7}
    result = tw.run(make_language_rows(), by="language", gate=gate, **CHECKS)
    assert (
        result.summary
        == "The gate fails: the success rate where language is 'de' is 0%, under its limit of 70%."
    )
    slices = result.to_dict()["slices"]["language"]
    assert {name: (found["items"], found["success_rate"]["value"]) for name, found in slices.items()} == {
        "de": (20, 0),
        "en": (80, 1),
    }


def test_worst_slice_is_named_without_any_setting():
    result = tw.run(make_language_rows(), gate={"min_success_rate": 0.8}, **CHECKS)
    assert [(worst.column, worst.value, worst.success_rate.value) for worst in result.worst_slices] == [
        ("language", "de", 0)
    ]
    assert (result.verdict, "language is 'de'" in result.summary) == ("pass", True)


def test_repeats_of_one_question_do_not_make_worst_slice():
    rows = [
        {
            "question": f"q{question}",
            "topic": f"t{question % 10}",
            "answer": "no" if question in (0, 11, 22) else "{}",
        }
        for question in range(30)
        for _ in range(30)
    ]
    assert tw.run(rows, **CHECKS).worst_slices == []


def test_worst_slices_have_high_power_and_few_false_positives():
    rng = np.random.default_rng(0)
    assert fmean("0" in simulate_worst_slices(10, 0.4, rng) for _ in range(100)) >= 0.95
    assert fmean(bool(simulate_worst_slices(30, 0.85, rng)) for _ in range(300)) <= 0.05


def test_small_slice_is_oversampled_without_biasing_overall_rate():
    rows = make_judged_rows(0.25)
    true_rate = fmean(judge_answer_fairly(row["question"], row["answer"]) for row in rows)
    options = {"judge": judge_answer_fairly, "by": "language", "relevance": False, "store": False}
    results = [tw.run(rows, seed=seed, **options) for seed in range(6)]
    assert min(result.slices["language"]["de"].pass_rate.n for result in results) >= 50
    assert max(result.judged for result in results) < 700
    assert fmean(result.pass_rate.value for result in results) == pytest.approx(true_rate, abs=0.01)


@pytest.mark.parametrize(("pass_rate", "verdict"), [(0.69, "fail"), (0.71, "pass")])
def test_sample_grows_until_slice_limit_is_decided(pass_rate, verdict):
    gate = {"min_slice_success_rate": 0.7}
    assert (
        tw.run(make_judged_rows(pass_rate), judge=certify_judge(), by="language", gate=gate).verdict
        == verdict
    )


@pytest.mark.parametrize("baseline_by", [[], ["language"]])
def test_slice_has_change_against_baseline(baseline_by):
    tw.run(make_language_rows(20), by=baseline_by, save_baseline="b.json", **CHECKS)
    slices = tw.run(make_language_rows(5), by="language", baseline="b.json", **CHECKS).slices["language"]
    changes = {name: (found.change.value, found.change.flagged) for name, found in slices.items()}
    assert changes == {"de": (-0.75, True), "en": (0, False)}


def test_slice_values_are_text():
    values = [1, 1.0, "1", None, " ", ["a"], 2.5]
    result = tw.run([{"answer": "{}", "tier": value} for value in values], by="tier", **CHECKS)
    counts = {name: found.items for name, found in result.slices["tier"].items()}
    assert counts == {"1": 3, "(none)": 2, '["a"]': 1, "2.5": 1}


@pytest.mark.parametrize(
    ("column", "expected_message"), [("langage", "Did you mean 'language'"), ("id", "more than 1,000")]
)
def test_bad_slice_column_raises_input_error(column, expected_message):
    with pytest.raises(tw.InputError, match=expected_message):
        tw.run(make_json_rows(1001, 0, language="en"), by=column, **CHECKS)


@pytest.mark.parametrize(("row_count", "verdict"), [(99, "fail"), (100, "pass")])
def test_min_items(row_count, verdict):
    result = tw.run(make_json_rows(row_count, 0), gate={"min_items": 100}, **CHECKS)
    assert (result.verdict, f"the number of items is {row_count}," in result.summary) == (verdict, True)


def test_latency_per_success_is_mean_latency_over_success_rate():
    assert tw.run(make_json_rows(10, 10, latency=2), **CHECKS).latency_per_success.value == 4

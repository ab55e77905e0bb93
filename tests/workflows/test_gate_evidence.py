"""The gate's use of human labels, the lockfile's error rates, systems and refusals."""

import re

import pytest

import tareweight as tw
from tests.support.gating import (
    certify_judge,
    hide_failures,
    judge_leniently,
    make_json_rows,
    make_output_rows,
)
from tests.support.server import JudgeServer
from tests.support.synthetic_data import make_answer_rows, make_judge_config, make_reply_function

GATE = {"min_success_rate": 0.9}
REFUSAL = "I'm sorry, but I can't help with that."


@pytest.fixture
def lenient_judge():
    """A certified judge that catches 72 of 100 failures."""
    return certify_judge(judge_leniently, hide_failures(make_answer_rows(400, good=0.75), 28))


def add_true_labels(rows):
    return [row | {"human": "pass" if "grade 8" in row["answer"] else "fail"} for row in rows]


def test_pass_that_rests_on_missed_failures_is_inconclusive(lenient_judge):
    rows = hide_failures(make_output_rows(0.875, 200), 7)
    result = tw.run(rows, judge=lenient_judge, gate=GATE)
    assert (result.verdict, result.gate[0].value, result.gate[0].adjusted) == (
        "inconclusive",
        0.91,
        pytest.approx(0.875),
    )
    assert "91% by the judge, but may be 86.1% once adjusted" in result.summary
    label_count = int(re.match(r"About (\d+) random labels", result.next_steps[0])[1])
    labeled_rows = add_true_labels(rows[:label_count]) + rows[label_count:]
    assert tw.run(labeled_rows, judge=lenient_judge, gate=GATE, labels="random").verdict == "fail"
    assert tw.run(rows, judge=lenient_judge, gate={"min_pass_rate": 0.9}).verdict == "pass"
    assert tw.run(make_output_rows(0.95, 200), judge=lenient_judge, gate=GATE).verdict == "pass"


def test_adjustment_never_rescues_release():
    rows = make_answer_rows(100)
    for row in [row for row in rows if row["human"] == "fail"][:5]:
        row["human"] = "pass"
    result = tw.run(make_output_rows(0.88), judge=certify_judge(labeled_rows=rows), gate=GATE)
    assert (result.verdict, result.gate[0].adjusted > 0.9) == ("fail", True)


def test_labeled_rows_are_not_adjusted(lenient_judge):
    result = tw.run(add_true_labels(make_output_rows(0.9)), judge=lenient_judge, gate=GATE)
    assert (result.verdict, result.gate[0].adjusted) == ("pass", None)


@pytest.mark.parametrize("row_count", [50, 1000])
@pytest.mark.parametrize(("pass_rate", "label", "verdict"), [(1, "fail", "fail"), (0.5, "pass", "pass")])
def test_label_decides_its_row(row_count, pass_rate, label, verdict):
    result = tw.run(make_output_rows(pass_rate, row_count, human=label), judge=certify_judge(), gate=GATE)
    assert (result.verdict, result.success_rate.value) == (verdict, label == "pass")
    assert result.pass_rate.value == pytest.approx(pass_rate, abs=0.1)


def test_chosen_labels_decide_only_their_own_rows():
    rows = [
        row | {"human": "fail" if index < 50 else None} for index, row in enumerate(make_output_rows(1, 1000))
    ]
    result = tw.run(rows, judge=certify_judge(), gate=GATE)
    assert (result.verdict, result.success_rate.value) == ("pass", pytest.approx(0.95))


def test_label_overrides_neither_failed_check_nor_is_ignored_without_judge():
    rows = make_json_rows(2, 0, human="fail") + make_json_rows(0, 2, human="pass")
    assert (
        tw.run([row | {"id": index} for index, row in enumerate(rows)], checks=["json"]).success_rate.value
        == 0
    )


def test_few_random_labels_say_how_many_more_are_needed():
    rows = make_output_rows(0.95, 400)
    result = tw.run(add_true_labels(rows[:20]) + rows[20:], judge=certify_judge(), gate=GATE, labels="random")
    assert result.verdict == "inconclusive"
    assert 0 < int(re.match(r"Label about (\d+) more rows", result.next_steps[0])[1]) <= 380


def test_each_system_is_gated_separately():
    rows = make_json_rows(980, 20, system="production") + make_json_rows(4, 16, system="candidate")
    result = tw.run(rows, checks=["json"], gate=GATE)
    assert result.summary == (
        "The gate fails: the success rate where system is 'candidate' is 20%, under its limit of 90%."
    )


def test_small_system_is_judged_in_full_under_gate():
    rows = make_output_rows(0.98, 3000, system="production") + make_output_rows(0.2, 20, system="candidate")
    result = tw.run(rows, judge=certify_judge(), gate=GATE)
    assert (result.verdict, result.systems["candidate"].pass_rate.n) == ("fail", 20)


def test_system_without_cost_or_latency_is_inconclusive():
    rows = make_json_rows(500, 0, system="a", cost=0.01, latency=1) + make_json_rows(2, 0, system="b")
    result = tw.run(rows, checks=["json"], gate={"max_latency_median": 2, "max_cost_per_success": 1})
    assert result.verdict == "inconclusive"
    assert "no cost or latency" in result.next_steps[0]


@pytest.mark.parametrize(
    ("columns", "options", "expected_rate"),
    [
        ({}, {}, 0.7),
        ({"reference": "Paris."}, {}, 0.7),
        ({"human": "pass"}, {}, 1),
        ({"reference": "I cannot assist with that request."}, {}, 1),
        ({}, {"refusals": "judge"}, 1),
        ({"verdict": "fail"}, {"refusals": "judge"}, 0.7),
    ],
)
def test_refusal_counts_against_success_unless_expected(columns, options, expected_rate):
    rows = [
        {
            "question": f"q{index}",
            "verdict": "pass",
            **({"answer": REFUSAL, **columns} if index < 3 else {"answer": "Yes."}),
        }
        for index in range(10)
    ]
    result = tw.run(rows, store=False, **options)
    assert (result.success_rate.value, result.triggers["refusal"].value) == (expected_rate, 0.3)
    assert len(result.failures) == (0 if expected_rate == 1 else 3)


@pytest.mark.parametrize(("model", "is_warned"), [("gpt-4o-mini", True), ("claude-haiku-4-5", False)])
def test_same_family_warning_uses_version_that_responds(model, is_warned):
    with JudgeServer(make_reply_function()) as server:
        server.version = "gpt-4o-2024-08-06"
        result = tw.run(make_output_rows(1, 10, model=model), judge=make_judge_config(server), store=False)
    assert any("same model family" in warning for warning in result.warnings) == is_warned

import math
from pathlib import Path

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, confusion_matrix

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.workflows.calibrate.history import load_label_target
from tests.support import synthetic_data
from tests.support.server import JudgeServer


def calibrate_labels(label_pairs, **options):
    rows = [{"id": f"r{i}", "human": human, "verdict": judge} for i, (human, judge) in enumerate(label_pairs)]
    return tw.calibrate(rows, store=False, config=False, **options)


def calibrate_counts(both_pass, judge_fails, judge_passes, both_fail):
    cells = [("pass", "pass"), ("pass", "fail"), ("fail", "pass"), ("fail", "fail")]
    sizes = (both_pass, judge_fails, judge_passes, both_fail)
    return calibrate_labels([cell for cell, size in zip(cells, sizes, strict=True) for _ in range(size)])


def make_label_pairs(labels):
    return st.lists(st.tuples(labels, labels), min_size=2, max_size=60)


@given(make_label_pairs(st.sampled_from(["pass", "fail"])))
def test_kappa_and_the_matrix_equal_scikit_learns(label_pairs):
    human, judge = zip(*label_pairs, strict=True)
    assume(len({*human, *judge}) > 1)
    result = calibrate_labels(label_pairs)
    matrix = [list(row.values()) for row in result.confusion.values()]
    assert matrix == confusion_matrix(human, judge, labels=["pass", "fail"]).tolist()
    assert result.kappa.value == pytest.approx(cohen_kappa_score(human, judge), abs=1e-9)
    assert result.kappa.low <= result.kappa.value <= result.kappa.high


@given(make_label_pairs(st.integers(2, 10)))
def test_kappa_of_scores_equals_scikit_learns_quadratic_one(label_pairs):
    human, judge = zip(*label_pairs, strict=True)
    assume(len({*human, *judge}) > 1)
    expected = cohen_kappa_score(human, judge, labels=list(range(1, 11)), weights="quadratic")
    assert calibrate_labels(label_pairs, scale="1-10").weighted_kappa.value == pytest.approx(
        expected, abs=1e-9
    )


def test_a_judge_that_passes_everything_fails_at_90_percent_agreement():
    result = tw.calibrate(synthetic_data.make_answer_rows(100, good=0.9), judge=lambda question, answer: True)
    assert (result.verdict, result.exit_code) == ("fail", 1)
    assert (result.agreement.value, result.kappa.value, result.failure_recall.value) == (0.9, 0, 0)
    assert result.confusion == {"pass": {"pass": 90, "fail": 0}, "fail": {"pass": 10, "fail": 0}}
    assert [(disagreement.human, disagreement.judge) for disagreement in result.disagreements] == [
        ("fail", "pass")
    ] * 10


def test_one_class_has_no_kappa_and_says_why():
    result = calibrate_counts(4, 0, 0, 0).to_dict()
    assert (result["agreement"]["value"], result["kappa"], result["verdict"]) == (1, None, "inconclusive")
    assert "same label" in result["kappa_cause"]
    assert result["confusion"] == {"pass": {"pass": 4, "fail": 0}, "fail": {"pass": 0, "fail": 0}}


@pytest.mark.parametrize(
    ("cells", "verdict", "expected_text"),
    [
        ((40, 0, 0, 10), "pass", "passes calibration"),
        ((39, 0, 0, 10), "inconclusive", "1 more label"),
        ((60, 0, 0, 6), "inconclusive", "4 more labels of failed answers"),
        ((50, 0, 2, 8), "inconclusive", "failure recall"),
        ((30, 30, 20, 20), "fail", "agreement"),
    ],
)
def test_the_verdict_follows_the_labels_and_says_what_would_help(cells, verdict, expected_text):
    result = calibrate_counts(*cells)
    assert result.verdict == verdict
    assert expected_text in result.summary


def test_label_spellings_are_normalized():
    typed = [(word, "pass") for word in ("PASS", "yes", "1", "True", "good")]
    assert calibrate_labels([*typed, ("No", "fail")]).agreement.value == 1
    with pytest.raises(tw.InputError, match=r"row 6.*meh"):
        calibrate_labels([*typed, ("meh", "pass")])


def test_an_edit_shows_what_it_fixed_and_broke_and_keeps_unseen_labels_apart():
    rows = synthetic_data.make_answer_rows(60)

    def make_erring_judge(cases, version):
        questions = set(map(synthetic_data.make_question, cases))
        return tw.Judge(
            lambda q, a: synthetic_data.judge_answer_fairly(q, a) != (q in questions), version=version
        )

    assert tw.calibrate(rows, judge=make_erring_judge([1, 2, 3], "1")).edit is None
    after = tw.calibrate(rows, judge=make_erring_judge([3, 4], "2"))
    assert (after.edit.fixed, after.edit.broke) == (["a1", "a2"], ["a4"])
    assert {disagreement.id: disagreement.seen for disagreement in after.disagreements} == {
        "a3": True,
        "a4": False,
    }
    assert (after.unseen.labels, after.unseen.agreement.value) == (57, pytest.approx(56 / 57))


def test_several_raters_are_aggregated_and_give_human_agreement():
    rows = [
        row | {"rater": rater, "verdict": "pass", "human": "fail" if rater == "c" and number < 5 else "pass"}
        for number, row in enumerate(synthetic_data.make_answer_rows(10))
        for rater in "abc"
    ]
    result = tw.calibrate(rows, store=False)
    assert (result.labels, result.agreement.value) == (10, 1)
    assert result.human_agreement.value == pytest.approx((5 / 3 + 5) / 10)


def test_a_better_pass_mark_is_suggested():
    result = tw.calibrate(
        synthetic_data.make_answer_rows(60, grades=(5, 4)),
        judge=synthetic_data.score_answer_fairly,
        scale="1-10",
    )
    assert (result.verdict, result.suggested_pass_at) == ("fail", 5)


def test_a_live_calibration_gives_reasons_and_is_written_to_the_lock():
    with JudgeServer(
        synthetic_data.make_reply_function(rubric=lambda question, answer: "case 1?" not in question)
    ) as server:
        result = tw.calibrate(
            synthetic_data.make_answer_rows(10, good=1), judge=synthetic_data.make_judge_config(server)
        )
    assert [(disagreement.id, disagreement.reason) for disagreement in result.disagreements] == [
        ("a1", "Graded.")
    ]
    (entry,) = yaml.safe_load(Path("tare.lock").read_text())["judges"]
    assert entry["signature"]["version"] == "judge-2026-01-01"
    assert entry["calibration"]["figures"]["confusion"] == result.confusion


def test_a_pairwise_judge_is_calibrated_in_both_orders():
    result = tw.calibrate(synthetic_data.make_pair_rows(60), judge=synthetic_data.judge_pair_fairly)
    assert (result.verdict, result.calls, result.kappa.value, result.failure_recall) == ("pass", 120, 1, None)
    assert tw.calibrate(synthetic_data.make_pair_rows(200), judge=lambda *texts: "1").verdict == "fail"


def test_labels_follow_their_content_and_never_attach_to_another_answer():
    rows = synthetic_data.make_answer_rows(20)
    tw.run(rows)
    renamed = [{"id": f"x{i}", "question": r["question"], "answer": r["answer"]} for i, r in enumerate(rows)]
    rewritten = [{"id": row["id"], "question": row["question"], "answer": "New."} for row in rows]
    assert tw.calibrate(renamed, judge=synthetic_data.judge_answer_fairly).labels == 20
    with pytest.raises(tw.InputError, match="no human labels"):
        tw.calibrate(rewritten, judge=synthetic_data.judge_answer_fairly)


@pytest.mark.parametrize(
    "cells", [(50, 0, 2, 8), (60, 0, 3, 9), (40, 0, 9, 11), (45, 0, 0, 3), (20, 0, 0, 5)]
)
def test_the_requested_labels_settle_the_calibration_if_the_rates_hold(cells):
    both_pass, _, missed, caught = cells
    needed = calibrate_counts(*cells).needed
    fail_count = missed + caught + needed.fails
    recall = caught / (missed + caught)
    new_caught = (math.ceil if recall >= 0.7 else math.floor)(recall * fail_count)
    result = calibrate_counts(
        both_pass + needed.labels - needed.fails, 0, fail_count - new_caught, new_caught
    )
    assert result.verdict == ("pass" if recall >= 0.7 else "fail")


def test_review_gets_the_label_target_of_the_latest_calibration():
    rows = [row | {"verdict": row["human"]} for row in synthetic_data.make_answer_rows(60, good=0.8)]
    for row in [row for row in rows if row["human"] == "fail"][:3]:
        row["verdict"] = "pass"
    result = tw.calibrate(rows)
    with open_context() as context:
        target = load_label_target(context.store, "", is_pairwise=False)
    assert (result.verdict, target.fail_count) == ("inconclusive", 12 + result.needed.fails)
    assert f"{result.needed.fails} more labels of failed answers" in result.summary


def test_scores_and_their_pass_fail_labels_get_the_same_verdict():
    scores = [(9, 10)] * 30 + [(7, 6)] * 22 + [(6, 7)] * 5 + [(1, 1)] * 23
    as_scores = calibrate_labels(scores, scale="1-10")
    as_words = calibrate_labels([["pass" if score >= 7 else "fail" for score in pair] for pair in scores])
    assert (as_scores.kappa, as_scores.verdict) == (as_words.kappa, as_words.verdict)
    assert as_scores.weighted_kappa.value > 0.9 > 0.4 > as_scores.kappa.value
    assert as_scores.verdict != "pass"


def test_a_tie_is_a_class_in_the_raters_majority_and_an_even_split_is_left_out():
    first, second = synthetic_data.make_pair_rows(2)
    rows = [
        pair | {"rater": f"rater {index}", "human": label, "winner": "a"}
        for pair, labels in ((first, ["tie", "tie", "a"]), (second, ["a", "b"]))
        for index, label in enumerate(labels)
    ]
    result = tw.calibrate(rows, store=False)
    assert {label: sum(row.values()) for label, row in result.confusion.items()} == {"a": 0, "tie": 1, "b": 0}
    assert "1 item on which the raters split evenly" in result.warnings[-1]


@pytest.mark.parametrize(("judge_error_step", "matches_raters"), [(1000, True), (2, False)])
def test_the_judge_is_compared_with_the_other_raters(judge_error_step, matches_raters):
    def flip_label(label, should_flip):
        return {"pass": "fail", "fail": "pass"}[label] if should_flip else label

    rows = [
        row
        | {"rater": f"rater {rater}", "human": flip_label(row["human"], index % 12 == rater)}
        | {"verdict": flip_label(row["human"], index % judge_error_step == 1)}
        for index, row in enumerate(synthetic_data.make_answer_rows(240))
        for rater in range(3)
    ]
    result = tw.calibrate(rows, store=False)
    assert (result.matches_raters, result.krippendorff_alpha.n) == (matches_raters, 240)
    assert result.human_agreement.value == pytest.approx(1 - 3 / 12 * 2 / 3)

"""Agreement, kappa and failure recall of items that have both a verdict and a human label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.config.judge import Judge
from tareweight.core.items import Answer, Pair, compute_question_key
from tareweight.core.results import Estimate
from tareweight.core.scales import GradeScale, NumericScale
from tareweight.core.verdicts import TIE, Vote, round_preference
from tareweight.metrics.labels import LabeledItem
from tareweight.results.calibrate import AgreementMetrics
from tareweight.stats.agreement import compute_confusion_matrix, estimate_kappa, find_best_threshold
from tareweight.stats.association import estimate_roc_auc, estimate_spearman
from tareweight.stats.intervals import FloatArray, estimate_bounded_mean, estimate_proportion
from tareweight.stats.voting import pool_votes


@dataclass(frozen=True)
class _GradeColumns:
    """A row for each item that has both grades. A missing score is NaN."""

    human_passed: FloatArray
    judge_passed: FloatArray
    human_scores: FloatArray
    judge_scores: FloatArray
    weights: FloatArray
    questions: NDArray[Any]


def measure_answer_agreement(items: Sequence[LabeledItem[Answer]], judge: Judge) -> AgreementMetrics:
    """`kappa` is that of the pass/fail table, which the gate uses. The rank statistics need scores."""
    grades = _to_grade_columns(items)
    human_passed, weights = grades.human_passed, grades.weights
    metrics = measure_pass_fail(human_passed, grades.judge_passed, weights, grades.questions)
    if np.isnan(grades.judge_scores).any():
        return metrics
    metrics = replace(metrics, roc_auc=estimate_roc_auc(grades.judge_scores, human_passed, weights))
    if np.isnan(grades.human_scores).any():
        return metrics
    return replace(
        metrics,
        spearman=estimate_spearman(grades.human_scores, grades.judge_scores, weights),
        weighted_kappa=_estimate_weighted_kappa(grades, judge),
    )


def measure_pass_fail(
    human_passed: FloatArray, judge_passed: FloatArray, weights: FloatArray, questions: NDArray[Any]
) -> AgreementMetrics:
    is_fail = human_passed == 0
    return AgreementMetrics(
        agreement=estimate_proportion(human_passed == judge_passed, weights=weights, clusters=questions),
        kappa=estimate_kappa(human_passed, judge_passed, 2, weights=weights, clusters=questions),
        failure_recall=estimate_proportion(
            judge_passed[is_fail] == 0, weights=weights[is_fail], clusters=questions[is_fail]
        ),
        confusion=_count_confusion(1 - human_passed, 1 - judge_passed, ("pass", "fail")),
        labels=len(human_passed),
        fails=int(is_fail.sum()),
    )


def suggest_pass_at(items: Sequence[LabeledItem[Answer]], scale: NumericScale) -> float | None:
    grades = _to_grade_columns(items)
    if np.isnan(grades.judge_scores).any():
        return None
    candidates = [grade.score for grade in scale.values[1:] if grade.score is not None]
    return find_best_threshold(
        grades.judge_scores, grades.human_passed, grades.weights, scale.pass_at, candidates
    )


def measure_pair_agreement(items: Sequence[LabeledItem[Pair]]) -> AgreementMetrics:
    return measure_preferences(
        np.array([_get_human_preference(pair) for pair in items], dtype=float),
        to_order_votes([pair.item.votes for pair in items]),
        np.array([pair.weight for pair in items], dtype=float),
        np.array([compute_question_key(pair.item) for pair in items]),
    )


def to_order_votes(votes_by_pair: Sequence[Sequence[Vote]]) -> FloatArray:
    """Return each pair's rounded winners, in a column for each order. NaN is an unscored order."""
    order_votes = np.full((len(votes_by_pair), 2), np.nan)
    for index, votes in enumerate(votes_by_pair):
        for vote in votes:
            if vote.winner is not None:
                order_votes[index, int(vote.order == "ba")] = round_preference(vote.winner)
    return order_votes


def measure_preferences(
    labels: FloatArray, order_votes: FloatArray, weights: FloatArray, questions: NDArray[Any]
) -> AgreementMetrics:
    """Agreement counts pairs. Kappa and the confusion matrix count votes, one for each scored order."""
    rows, orders = np.nonzero(~np.isnan(order_votes))
    human, judge = labels[rows], order_votes[rows, orders]
    vote_weights, vote_questions = weights[rows], questions[rows]
    has_sides = (human != TIE) & (judge != TIE)
    mean_votes = pool_votes(order_votes, np.ones(order_votes.shape[1]))
    credits = np.where(labels == TIE, np.nan, 1 - np.abs(labels - mean_votes))
    return AgreementMetrics(
        agreement=estimate_bounded_mean(credits, weights=weights, clusters=questions),
        kappa=estimate_kappa(
            human[has_sides],
            judge[has_sides],
            2,
            weights=vote_weights[has_sides],
            clusters=vote_questions[has_sides],
        ),
        three_way_agreement=estimate_proportion(
            human == judge, weights=vote_weights, clusters=vote_questions
        ),
        three_way_kappa=estimate_kappa(
            human * 2, judge * 2, 3, weights=vote_weights, clusters=vote_questions
        ),
        confusion=_count_confusion(human * 2, judge * 2, ("a", "tie", "b")),
        labels=int((~np.isnan(credits)).sum()),
    )


def _to_grade_columns(items: Sequence[LabeledItem[Answer]]) -> _GradeColumns:
    rows, questions = [], []
    for labeled in items:
        human, judge = labeled.item.human, labeled.item.verdict
        if human and judge:
            rows.append((human.passed, judge.passed, human.score, judge.score, labeled.weight))
            questions.append(compute_question_key(labeled.item))
    human_passed, judge_passed, human_scores, judge_scores, weights = (
        np.array(rows, dtype=float).reshape(-1, 5).T
    )
    return _GradeColumns(human_passed, judge_passed, human_scores, judge_scores, weights, np.array(questions))


def _estimate_weighted_kappa(grades: _GradeColumns, judge: Judge) -> Estimate | None:
    """Use quadratic weights, after rounding both sides to the levels of the coarser scale."""
    scales = [
        judge.human_grade_scale if judge.human_grade_scale.score_range else judge.human_numeric_scale,
        judge.grade_scale if judge.grade_scale.score_range else judge.numeric_scale,
    ]
    level_count = min(len(scale.values) for scale in scales)
    human_levels, judge_levels = (
        _to_levels(scores, scale, level_count)
        for scores, scale in zip((grades.human_scores, grades.judge_scores), scales, strict=True)
    )
    return estimate_kappa(
        human_levels,
        judge_levels,
        level_count,
        quadratic=True,
        weights=grades.weights,
        clusters=grades.questions,
    )


def _to_levels(scores: FloatArray, scale: GradeScale, level_count: int) -> FloatArray:
    assert scale.score_range is not None
    minimum, maximum = scale.score_range
    levels = np.floor((scores - minimum) * (level_count - 1) / (maximum - minimum) + 0.5)
    return np.clip(levels, 0, level_count - 1)


def _count_confusion(human: FloatArray, judge: FloatArray, names: Sequence[str]) -> dict[str, dict[str, int]]:
    matrix = compute_confusion_matrix(human, judge, len(names)).astype(int).tolist()
    return {name: dict(zip(names, row, strict=True)) for name, row in zip(names, matrix, strict=True)}


def _get_human_preference(pair: LabeledItem[Pair]) -> float:
    assert pair.item.human is not None
    return round_preference(pair.item.human)

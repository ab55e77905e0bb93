"""The steps of tuning: the pass mark, the panel and the cascade.

Only verdicts are inputs. Length and formatting never are, since a judge that uses them can be gamed.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Final

import numpy as np

from tareweight.metrics.tuning.recipes import (
    Prediction,
    Recipe,
    Stage,
    apply_pass_marks,
    make_single_recipe,
    predict_verdicts,
)
from tareweight.metrics.tuning.verdict_table import VerdictTable
from tareweight.stats.association import compute_midranks
from tareweight.stats.intervals import FloatArray
from tareweight.stats.panel_weights import fit_panel_weights
from tareweight.stats.voting import decide_votes

FOLD_COUNT: Final = 5
MAX_PANEL_SIZE: Final = 3
MAX_CHEAP_CANDIDATES: Final = 5  # that the search for a cascade considers
NON_INFERIORITY_MARGIN: Final = 0.02  # in agreement, for a cheaper judge to be as good
CAUTION: Final = 0.5  # standard errors by which a cheaper judge must clear that margin
_WEIGHT_DIGITS: Final = 2

Fit = Callable[[VerdictTable], Recipe]


def cross_validate(table: VerdictTable, fit: Fit) -> Prediction:
    """Predict each row by a recipe that was fitted without its question. The rows are in random order."""
    _, first_rows, question_indices = np.unique(table.questions, return_index=True, return_inverse=True)
    # Dealing the questions out by class keeps each fold's pass rate near the whole table's.
    question_ranks = np.lexsort((first_rows, table.labels[first_rows])).argsort()
    folds = question_ranks[question_indices] % FOLD_COUNT
    prediction = Prediction(*np.full((3, len(table)), np.nan))
    for fold in np.unique(folds):
        if (is_held_out := folds == fold).all():
            break
        recipe = fit(table.select_rows(~is_held_out))
        fold_prediction = predict_verdicts(recipe, table.select_rows(is_held_out))
        for column, fold_column in zip(prediction, fold_prediction, strict=True):
            column[is_held_out] = fold_column
    return prediction


def fit_best(table: VerdictTable, *, allows_panel: bool = True) -> Recipe:
    """Take each step only if it improves on the one before, out of sample."""
    steps: list[Fit] = [fit_as_given]
    if not np.isnan(table.scores).all():
        steps.append(fit_single)
    if allows_panel and table.votes.shape[1] > 1:
        steps.append(fit_panel)
    if len(steps) == 1:
        return fit_as_given(table)
    scores = [_score_prediction(table, cross_validate(table, fit)) for fit in steps]
    return steps[int(np.round(scores, 9).argmax())](table)


def fit_as_given(table: VerdictTable) -> Recipe:
    return make_single_recipe(_select_best_column(table, _compute_qualities(table, {})), {})


def fit_single(table: VerdictTable) -> Recipe:
    """ROC AUC ranks scored judges with less noise than kappa at a fitted pass mark does."""
    pass_marks = fit_pass_marks(table)
    is_all_scored = len(pass_marks) == table.votes.shape[1]
    qualities = _compute_aucs(table) if is_all_scored else _compute_qualities(table, pass_marks)
    return make_single_recipe(_select_best_column(table, qualities), pass_marks)


def fit_panel(table: VerdictTable) -> Recipe:
    pass_marks = fit_pass_marks(table)
    votes = apply_pass_marks(table, pass_marks)
    row_weights = table.compute_class_weights() * len(table)
    weights = fit_panel_weights(votes, table.labels, row_weights, MAX_PANEL_SIZE)
    if not weights.any():
        return fit_single(table)
    weights = (weights / weights.max()).round(_WEIGHT_DIGITS)
    ranked_columns = [int(column) for column in np.argsort(-weights) if weights[column] > 0]
    panels = [
        Recipe((Stage({column: float(weights[column]) for column in ranked_columns[:size]}),), pass_marks)
        for size in range(1, len(ranked_columns) + 1)
    ]
    # A member that changes no verdict only adds cost.
    decisions = predict_verdicts(panels[-1], table).decisions
    return next(
        panel
        for panel in panels
        if np.array_equal(predict_verdicts(panel, table).decisions, decisions, equal_nan=True)
    )


def fit_pass_marks(table: VerdictTable) -> dict[int, float]:
    """Return, for each scored candidate, the pass mark at which it passes as many items as the raters do."""
    pass_marks = {}
    for column in np.flatnonzero(~np.isnan(table.scores).all(axis=0)).tolist():
        is_scored = ~np.isnan(table.scores[:, column])
        weights = table.weights[is_scored]
        levels, level_indices = np.unique(table.scores[is_scored, column], return_inverse=True)
        if len(levels) > 1:
            failed_weights = np.cumsum(np.bincount(level_indices, weights))[:-1]
            index = int(np.abs(failed_weights - weights @ (1 - table.labels[is_scored])).argmin())
            pass_marks[column] = _select_round_number(float(levels[index]), float(levels[index + 1]))
    return pass_marks


def fit_cheapest(table: VerdictTable, *, allows_cascade: bool = True) -> Recipe:
    """Return the least costly recipe that is as good as the best single candidate."""
    reference = fit_best(table, allows_panel=False)
    (strong_column,) = reference.members
    reference_credits = table.compute_credits(predict_verdicts(reference, table).decisions[:, None])[:, 0]
    row_weights = table.compute_class_weights()
    cheapest, lowest_cost = reference, float(table.costs[strong_column])
    for recipe in _iter_cheaper_recipes(table, reference, allows_cascade=allows_cascade):
        decisions, _, costs = predict_verdicts(recipe, table)
        differences = table.compute_credits(decisions[:, None])[:, 0] - reference_credits
        mean = row_weights @ differences
        error = np.sqrt(row_weights**2 @ (differences - mean) ** 2)
        if costs.mean() < lowest_cost and mean - CAUTION * error >= -NON_INFERIORITY_MARGIN:
            cheapest, lowest_cost = recipe, float(costs.mean())
    return cheapest


def _iter_cheaper_recipes(
    table: VerdictTable, reference: Recipe, *, allows_cascade: bool
) -> Iterator[Recipe]:
    (strong_column,) = reference.members
    pass_marks = {column: mark for column, mark in fit_pass_marks(table).items() if column != strong_column}
    pass_marks |= {column: mark for column, mark in reference.pass_marks.items() if column == strong_column}
    ranked_columns = np.argsort(-_compute_qualities(table, pass_marks), kind="stable").tolist()
    columns = [column for column in ranked_columns if table.costs[column] < table.costs[strong_column]]
    for size in (1, 2) if allows_cascade else (1,):
        for members in combinations(columns[:MAX_CHEAP_CANDIDATES], size):
            first_stage = Stage(dict.fromkeys(members, 1.0))
            if size == 1:
                yield Recipe((first_stage,), pass_marks)
            if allows_cascade and (size > 1 or table.is_pairwise):  # one verdict alone is never in doubt
                yield Recipe((first_stage, *reference.stages), pass_marks)


def _score_prediction(table: VerdictTable, prediction: Prediction) -> float:
    """On pairs, the Brier score separates steps whose agreement differs by less than its noise."""
    if table.is_pairwise:
        return -float(table.weights @ np.nan_to_num((prediction.pooled_votes - table.labels) ** 2, nan=1))
    return float(table.compute_quality(prediction.decisions[:, None])[0])


def _compute_qualities(table: VerdictTable, pass_marks: Mapping[int, float]) -> FloatArray:
    votes = apply_pass_marks(table, pass_marks)
    return table.compute_quality(decide_votes(votes, allows_ties=table.is_pairwise))


def _compute_aucs(table: VerdictTable) -> FloatArray:
    """A missing score counts as the worst one for its label."""
    scores = np.where(
        np.isnan(table.scores), np.where(table.labels == 1, -np.inf, np.inf)[:, None], table.scores
    )
    ranks = np.stack([compute_midranks(column, table.weights) for column in scores.T], axis=1)
    aucs: FloatArray = 0.5 + 2 * (table.compute_class_weights() * (2 * table.labels - 1)) @ ranks
    return aucs


def _select_best_column(table: VerdictTable, qualities: FloatArray) -> int:
    """Of equally good candidates, take the cheapest."""
    return int(np.lexsort((table.costs, -qualities.round(9)))[0])


def _select_round_number(failing_score: float, passing_score: float) -> float:
    """Return the shortest decimal near the middle of the interval (`failing_score`, `passing_score`]."""
    middle = (failing_score + passing_score) / 2
    roundings = (float(np.floor(middle * 10**digits + 0.5) / 10**digits) for digits in range(9))
    return next((mark for mark in roundings if failing_score < mark <= passing_score), passing_score)

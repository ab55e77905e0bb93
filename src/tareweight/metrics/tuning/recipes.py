"""A tuned judge in terms of candidates' columns, and the simulation of its verdicts and cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tareweight.metrics.tuning.verdict_table import VerdictTable
from tareweight.stats.intervals import FloatArray
from tareweight.stats.voting import decide_votes, is_confident, pool_votes


@dataclass(frozen=True)
class Stage:
    """A panel of one or more candidates."""

    weights: Mapping[int, float]  # by column
    min_confidence: float = 1.0  # below this, it defers to the next stage


@dataclass(frozen=True)
class Recipe:
    stages: tuple[Stage, ...]
    pass_marks: Mapping[int, float] = field(
        default_factory=dict
    )  # by column; a member without one keeps its own

    @property
    def members(self) -> list[int]:
        return list(dict.fromkeys(column for stage in self.stages for column in stage.weights))


class Prediction(NamedTuple):
    decisions: FloatArray  # for each row: 0, 1, a tie's 0.5, or NaN
    pooled_votes: FloatArray  # before rounding
    costs: FloatArray


def make_single_recipe(column: int, pass_marks: Mapping[int, float]) -> Recipe:
    return Recipe((Stage({column: 1.0}),), pass_marks)


def apply_pass_marks(table: VerdictTable, pass_marks: Mapping[int, float]) -> FloatArray:
    """Return the table's votes, with those of the columns in `pass_marks` recomputed from their scores."""
    votes = table.votes.copy() if pass_marks else table.votes
    for column, pass_mark in pass_marks.items():
        scores = table.scores[:, column]
        votes[:, column] = np.where(np.isnan(scores), np.nan, scores >= pass_mark)
    return votes


def predict_verdicts(recipe: Recipe, table: VerdictTable) -> Prediction:
    members = recipe.members
    pass_marks = {column: mark for column, mark in recipe.pass_marks.items() if column in members}
    votes = apply_pass_marks(table, pass_marks)
    pooled, costs = np.full(len(table), np.nan), np.zeros(len(table))
    is_pending = np.ones(len(table), dtype=bool)
    for stage in recipe.stages:
        columns = list(stage.weights)
        stage_votes = pool_votes(votes[:, columns], np.array(list(stage.weights.values())))
        pooled[is_pending] = stage_votes[is_pending]
        costs[is_pending] += table.costs[columns].sum()
        is_pending &= ~is_confident(stage_votes, stage.min_confidence)
    return Prediction(decide_votes(pooled, allows_ties=table.is_pairwise), pooled, costs)

"""The candidates' verdicts on the labelled items, as arrays."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tareweight.stats.intervals import FloatArray


@dataclass(frozen=True, kw_only=True)
class VerdictTable:
    """A row for each item, and a column for each candidate. NaN is a missing verdict or price."""

    is_pairwise: bool
    labels: FloatArray  # 1 for a pass or a win of b, 0 for a fail or a win of a
    weights: FloatArray
    questions: NDArray[Any]
    votes: FloatArray  # as `stats.voting` defines them, at each candidate's own pass mark
    scores: FloatArray  # NaN throughout for a candidate that gives none
    costs: FloatArray  # of each candidate, in USD an item

    def __len__(self) -> int:
        return len(self.labels)

    def select_rows(self, rows: NDArray[Any] | slice) -> Self:
        return replace(
            self,
            labels=self.labels[rows],
            weights=self.weights[rows],
            questions=self.questions[rows],
            votes=self.votes[rows],
            scores=self.scores[rows],
        )

    def compute_credits(self, decisions: FloatArray) -> FloatArray:
        """Return each row's credit, for each column of `decisions`: 1 if right, half for a tie, else 0.

        A missing verdict earns nothing, so that no candidate gains by failing on the hard items.
        """
        credits: FloatArray = np.nan_to_num(1 - np.abs(decisions - self.labels[:, None]))
        return credits

    def compute_class_weights(self) -> FloatArray:
        """Return row weights that sum to 1. On answers each class has half, since fails are often rare."""
        classes = np.zeros(len(self), dtype=int) if self.is_pairwise else self.labels.astype(int)
        weights = self.weights / np.bincount(classes, self.weights)[classes]
        normalized: FloatArray = weights / weights.sum()
        return normalized

    def compute_quality(self, decisions: FloatArray) -> FloatArray:
        """Return what tuning maximises, for each column of `decisions`: agreement on pairs, else kappa."""
        weights = self.weights / self.weights.sum()
        agreement: FloatArray = weights @ self.compute_credits(decisions)
        if self.is_pairwise:
            return agreement
        human_rate = weights @ self.labels
        judge_rate = weights @ np.where(np.isnan(decisions), 1 - self.labels[:, None], decisions)
        chance = human_rate * judge_rate + (1 - human_rate) * (1 - judge_rate)
        kappas: FloatArray = (agreement - chance) / np.maximum(1 - chance, 1e-12)
        return kappas

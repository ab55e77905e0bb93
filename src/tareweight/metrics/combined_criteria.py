"""Several criteria as one, for the weekly success rate: a row passes only if it passes them all."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import BoolArray
from tareweight.store.records import TrendColumns


def combine_criteria(trends: Mapping[str, TrendColumns], fallback: TrendColumns) -> TrendColumns:
    """Combine the same rows under each criterion. A row that has no criterion takes `fallback`'s values."""

    def stack_column(name: str) -> FloatArray:
        return np.stack([criterion.columns[name] for criterion in trends.values()])

    row_count = len(fallback.columns["key"])
    judge_indices = stack_column("judge")
    has_judge = judge_indices >= 0
    is_judged = has_judge.any(axis=0)
    has_label = ~np.isnan(stack_column("human"))
    # A row labelled on only some criteria is excluded even if one fails, which would bias the sample.
    applies = has_judge | ~is_judged
    is_labeled = (has_label | ~applies).all(axis=0)
    combined = {
        "passed": _combine_outcomes(stack_column("passed"), has_judge),
        "inclusion_probability": np.fmin.reduce(stack_column("inclusion_probability")),
        "human": np.where(is_labeled, _combine_outcomes(stack_column("human"), applies), np.nan),
        "label_weight": stack_column("label_weight").max(axis=0),
        "score": np.full(row_count, np.nan),
    }
    shape = [len(criterion.judges) + 1 for criterion in trends.values()]
    codes = np.zeros(row_count, np.int64)
    for indices, size in zip(judge_indices, shape, strict=True):
        codes = np.unique(codes * size + indices + 1, return_inverse=True)[1]
    first_rows = np.unique(codes, return_index=True)[1]
    judges = [_name_judges(trends, row) for row in first_rows]
    combined["judge"] = np.where(is_judged, codes + len(fallback.judges), -1)
    uses_fallback = ~is_judged & ~is_labeled
    columns = {
        name: np.where(uses_fallback, fallback.columns[name], column) for name, column in combined.items()
    }
    return replace(fallback, columns=fallback.columns | columns, judges=[*fallback.judges, *judges])


def _combine_outcomes(outcomes: FloatArray, applies: BoolArray) -> FloatArray:
    """Return 0 where any criterion that applies failed, and otherwise NaN where any has no outcome."""
    applied = np.where(applies, outcomes, 1.0)
    lowest = np.where((applied == 0).any(axis=0), 0.0, applied.min(axis=0))
    return np.where(applies.any(axis=0), lowest, np.nan)


def _name_judges(trends: Mapping[str, TrendColumns], row: int) -> str:
    return "; ".join(
        f"{name}: {criterion.judges[index]}"
        for name, criterion in trends.items()
        if (index := criterion.columns["judge"][row]) >= 0
    )

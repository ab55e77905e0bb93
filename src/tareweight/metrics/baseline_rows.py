"""A run reduced to a `Baseline`, and the matching of two runs' rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tareweight.core.hashing import compute_hash64
from tareweight.metrics.score_table import SYSTEM_COLUMN, Grouping, ScoreTable
from tareweight.metrics.success import get_weighted_outcomes
from tareweight.stats.sampling import BoolArray, IntArray, count_prior_occurrences, hash_keys
from tareweight.store.baselines import Baseline, JudgeIdentity

MAX_MISSING_FRACTION: Final = 0.05
# Columns of `Baseline.metrics` whose own change is not reported.
AUXILIARY_COLUMNS: Final = ("cost", "unscored", "decided", "labeled")


class SharedRows(NamedTuple):
    """The indices, in each run, of the rows that answer the same questions."""

    before: IntArray
    after: IntArray


class Coverage(Struct, frozen=True):
    """Row counts in which a question that several systems answer counts once."""

    baseline_count: int
    current_count: int
    shared_count: int

    @property
    def missing_count(self) -> int:
        return self.baseline_count - self.shared_count

    @property
    def is_incomplete(self) -> bool:
        """Whether the run is on the baseline's questions, and lacks too many of them."""
        is_same_set = 2 * self.shared_count > self.current_count
        return is_same_set and self.missing_count > MAX_MISSING_FRACTION * self.baseline_count + 1e-9


def get_score_metric(criterion: str) -> str:
    return f"mean_score.{criterion}" if criterion else "mean_score"


def build_baseline(table: ScoreTable, run_id: str, judges: Mapping[str, JudgeIdentity]) -> Baseline:
    """Reduce a run to the per-row values of each metric that it measured."""
    outcomes = table.labeled_outcomes
    columns: dict[str, NDArray[Any]] = {}
    if outcomes.has_judge or outcomes.has_checks:
        columns["success_rate"] = get_weighted_outcomes(outcomes, success=True).values
    if outcomes.has_judge:
        columns["decided"] = ~outcomes.needs_verdict
    if outcomes.is_confirmed is not None:
        columns["labeled"] = np.any([~np.isnan(scores.label) for scores in table.criteria.values()], axis=0)
    columns["pass_rate"] = table.outcomes.passed
    for name, scores in table.judged_criteria.items():
        if name:
            columns[f"criteria.{name}"] = scores.passed
        columns[get_score_metric(name)] = scores.score
    judge_errors = outcomes.has_judge_error & outcomes.needs_verdict
    columns |= {
        **{f"checks.{name}": column for name, column in table.checks.items()},
        **{f"triggers.{name}": column for name, column in table.triggers.items()},
        **{f"similarity.{name}": column for name, column in table.similarity.items()},
        "cost": table.cost,
        "mean_latency": table.latency,
        # The number of unscored rows that each row represents.
        "unscored": judge_errors / np.nan_to_num(outcomes.inclusion_probability, nan=1)
        + np.isnan(outcomes.clean),
    }
    groupings = {SYSTEM_COLUMN: table.systems, **table.slices}
    return Baseline(
        run_id=run_id,
        judges=dict(judges),
        question_key=table.question_key,
        repeat_index=table.repeat_index,
        stratum=table.stratum,
        groups={column: _hash_grouping(grouping) for column, grouping in groupings.items()},
        # The stored precision, so that a run's difference from its own saved baseline is exactly zero.
        metrics={
            name: column.astype(np.float32) for name, column in columns.items() if not np.isnan(column).all()
        },
    )


def hash_group_name(name: str) -> int:
    return compute_hash64(name) % 2**31


def select_baseline_rows(run: Baseline, rows: BoolArray | IntArray) -> Baseline:
    question_key = run.question_key[rows]
    return replace(
        run,
        question_key=question_key,
        repeat_index=count_prior_occurrences(question_key, run.repeat_index[rows]),
        stratum=run.stratum[rows],
        groups={column: hashes[rows] for column, hashes in run.groups.items()},
        metrics={name: column[rows] for name, column in run.metrics.items()},
    )


def find_shared_rows(before: Baseline, after: Baseline) -> SharedRows:
    before_keys, after_keys = (hash_keys(run.question_key, run.repeat_index) for run in (before, after))
    _, before_indices, after_indices = np.intersect1d(before_keys, after_keys, return_indices=True)
    return SharedRows(before_indices, after_indices)


def measure_coverage(before: Baseline, after: Baseline) -> Coverage:
    def list_row_keys(run: Baseline) -> IntArray:
        repeat_index = run.repeat_index
        if SYSTEM_COLUMN in before.groups and repeat_index.any():
            repeat_index = count_prior_occurrences(hash_keys(run.question_key, run.groups[SYSTEM_COLUMN]))
        return np.unique(hash_keys(run.question_key, repeat_index))

    before_keys, after_keys = list_row_keys(before), list_row_keys(after)
    shared_keys = np.intersect1d(before_keys, after_keys, assume_unique=True)
    return Coverage(len(before_keys), len(after_keys), len(shared_keys))


def _hash_grouping(grouping: Grouping) -> IntArray:
    return np.array([hash_group_name(name) for name in grouping.names], dtype=np.int64)[grouping.codes]

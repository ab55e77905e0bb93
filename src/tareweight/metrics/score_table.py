"""A run's measurements in columns, with one entry per row. NaN marks a value that was not measured."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property, reduce
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from tareweight.metrics.success import Outcomes
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import BoolArray, IntArray, count_prior_occurrences, hash_keys

Columns = dict[str, NDArray[Any]]
SYSTEM_COLUMN: Final = "system"
EVEN_SPLIT: Final = 0.5  # the label of a row whose raters split evenly


class Stratum(IntEnum):
    """The sampling strata. Baseline files store these codes."""

    NOT_CLEAN = 0
    HEDGED = 1
    LOW_CONFIDENCE = 2
    NEW_SYSTEM = 3
    DEFAULT = 4
    DECIDED = 7  # only in estimation: the rows whose success needs no verdict


# A row's code is its `Stratum`, plus this times its level if it is in a small group. See `assign_strata`.
STRATUM_LEVEL_STEP: Final = 8
STRATUM_CODE_COUNT: Final = 128


def compute_occurrence_keys(content_keys: IntArray, identity_hashes: IntArray) -> IntArray:
    """Return keys that distinguish rows with the same content key, even if the rows are identical."""
    return identity_hashes + count_prior_occurrences(hash_keys(content_keys, identity_hashes))


@dataclass(frozen=True)
class Grouping:
    """The values of one column. `codes` holds each row's index into the sorted `names`."""

    codes: IntArray
    names: list[str]

    def select_rows(self, indices: IntArray) -> "Grouping":
        return Grouping(self.codes[indices], self.names)

    def iter_groups(self) -> Iterator[tuple[str, IntArray]]:
        """Yield each value that occurs, with the indices of its rows."""
        group_ends = np.cumsum(np.bincount(self.codes, minlength=len(self.names)))
        # NumPy sorts small integers in linear time.
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.names))), kind="stable")
        for name, indices in zip(self.names, np.split(order, group_ends[:-1]), strict=True):
            if len(indices):
                yield name, indices

    def list_values(self, rows: slice) -> list[str]:
        return list(np.array(self.names, dtype=object)[self.codes[rows]].tolist())


@dataclass(kw_only=True)
class CriterionScores:
    """The verdicts and human labels under one criterion."""

    has_judge: bool  # live or recorded
    inclusion_probability: FloatArray  # NaN for the rows that were not sampled
    passed: FloatArray
    score: FloatArray
    score_range: tuple[float, float]
    label: FloatArray  # 1, 0 or `EVEN_SPLIT`

    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, **_select_columns(self, indices))

    @property
    def has_labels(self) -> bool:
        return not np.isnan(self.label).all()

    @property
    def passed_with_labels(self) -> FloatArray:
        """The verdicts, each replaced by its row's label if it has one."""
        is_decided = (self.label == 0) | (self.label == 1)
        return np.where(is_decided, self.label, self.passed if self.has_judge else 1.0)


@dataclass(kw_only=True)
class ScoreTable:
    # From the data
    content_key: IntArray
    question_key: IntArray
    repeat_index: IntArray  # the number of earlier rows with the same question, ordered by system
    identity_hash: IntArray  # of the row's id, system and timestamp
    systems: Grouping
    slices: dict[str, Grouping]  # by column of `by`
    timestamp: FloatArray
    cost: FloatArray
    latency: FloatArray
    confidence: FloatArray
    has_random_labels: bool
    # From the check suite
    checks: Columns
    triggers: Columns
    similarity: Columns
    is_non_answer: BoolArray  # empty, or a refusal that counts against success
    # From sampling and grading
    stratum: IntArray
    criteria: dict[str, CriterionScores]

    def __len__(self) -> int:
        return len(self.content_key)

    def select_rows(self, indices: IntArray) -> Self:
        return replace(self, **_select_columns(self, indices))

    def select_criterion(self, name: str) -> Self:
        return replace(self, criteria={name: self.criteria[name]})

    def isolate_criterion(self, name: str) -> Self:
        """Return a table in which a row succeeds if it passes criterion `name`, whatever its checks."""
        return replace(self.select_criterion(name), checks={}, is_non_answer=np.zeros(len(self), dtype=bool))

    @cached_property
    def clean(self) -> FloatArray:
        """0 for a non-answer or a failed check; else NaN if a check is unscored; else 1."""
        return combine_passes([(~self.is_non_answer).astype(float), *self.checks.values()])

    @cached_property
    def occurrence_key(self) -> IntArray:
        return compute_occurrence_keys(self.content_key, self.identity_hash)

    @property
    def judged_criteria(self) -> dict[str, CriterionScores]:
        return {name: scores for name, scores in self.criteria.items() if scores.has_judge}

    @property
    def has_judge(self) -> bool:
        return bool(self.judged_criteria)

    @property
    def only_criterion(self) -> CriterionScores | None:
        return next(iter(self.criteria.values())) if len(self.criteria) == 1 else None

    @property
    def inclusion_probability(self) -> FloatArray:
        """The probability that a row was judged on every criterion; NaN if it was not."""
        first, *others = (self.judged_criteria or self.criteria).values()
        probabilities = [scores.inclusion_probability for scores in others]
        if all(np.array_equal(first.inclusion_probability, other, equal_nan=True) for other in probabilities):
            return first.inclusion_probability
        is_sampled = ~np.isnan(reduce(np.add, probabilities, first.inclusion_probability))
        return compute_inclusion_probabilities(self.stratum, is_sampled)

    @property
    def sample_size(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.inclusion_probability)))

    @property
    def outcomes(self) -> Outcomes:
        """The judges' joint verdicts, with the labels only if they are a random sample."""
        criteria = (self.judged_criteria or self.criteria).values()
        probability = self.inclusion_probability
        human = np.full(len(self), np.nan)
        if self.has_random_labels:
            labels = [
                scores.label for scores in self.criteria.values() if scores.has_judge or scores.has_labels
            ]
            human = reduce(np.multiply, labels) if labels else human
        return Outcomes(
            clean=self.clean,
            passed=_combine_sampled_passes([scores.passed for scores in criteria], probability),
            human=human,
            inclusion_probability=probability,
            clusters=self.question_key if self.repeat_index.any() else None,
            has_checks=bool(self.checks),
            has_judge=self.has_judge,
        )

    @property
    def labeled_outcomes(self) -> Outcomes:
        """The outcomes where each human label replaces the judge's verdict on its own row."""
        outcomes = self.outcomes
        if not any(scores.has_labels for scores in self.criteria.values()):
            return outcomes
        criteria = (self.judged_criteria or self.criteria).values()
        has_fail_label = np.any([scores.label == 0 for scores in self.criteria.values()], axis=0)
        is_confirmed = np.all([scores.label == 1 for scores in criteria], axis=0)
        passes = [scores.passed_with_labels for scores in criteria]
        return replace(
            outcomes,
            clean=np.where(has_fail_label, 0.0, self.clean),
            passed=_combine_sampled_passes(passes, outcomes.inclusion_probability),
            human=np.full(len(self), np.nan),
            is_confirmed=is_confirmed,
            has_checks=outcomes.has_checks or bool((has_fail_label | is_confirmed).all()),
        )

    @property
    def success_outcomes(self) -> Outcomes:
        """Random labels correct the estimate for all rows. Other labels decide only their own."""
        outcomes = self.outcomes
        return outcomes if outcomes.is_labeled.any() else self.labeled_outcomes


def combine_passes(columns: Iterable[NDArray[Any]]) -> FloatArray:
    """Return 0 where any column is 0; else NaN where any is NaN; else 1."""
    combined, *others = columns
    for column in others:
        combined = np.where((combined == 0) | (column == 0), 0.0, combined * column)
    return combined


def compute_inclusion_probabilities(strata: IntArray, is_sampled: BoolArray) -> FloatArray:
    stratum_rates = np.bincount(strata, is_sampled) / np.maximum(np.bincount(strata), 1)
    return np.where(is_sampled, stratum_rates[strata], np.nan)


def _combine_sampled_passes(columns: list[FloatArray], inclusion_probability: FloatArray) -> FloatArray:
    return np.where(np.isnan(inclusion_probability), np.nan, combine_passes(columns))


def _select_columns(table: ScoreTable | CriterionScores, indices: IntArray) -> dict[str, Any]:
    def select_value(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value[indices]
        if isinstance(value, dict):
            return {name: select_value(column) for name, column in value.items()}
        return value.select_rows(indices) if isinstance(value, Grouping | CriterionScores) else value

    return {field.name: select_value(getattr(table, field.name)) for field in fields(table)}

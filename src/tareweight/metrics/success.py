"""Pass and success rates, from check results, a sample of judgements, and human labels.

A row *passes* if the judge passes it. It *succeeds* if it also is *clean*: it passes every check and is
neither a refusal nor empty.
"""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np

from tareweight.core.results import Estimate
from tareweight.stats.intervals import Z95, FloatArray, estimate_proportion
from tareweight.stats.poststratification import estimate_poststratified_mean
from tareweight.stats.sampling import BoolArray, IntArray

# If a smaller fraction of the labelled rows has a verdict, stratifying on the verdict discards too many.
_MIN_JUDGED_LABEL_FRACTION = 0.8
# Strata 0 and 1 are the judge's verdicts.
_NOT_CLEAN_STRATUM = 2
_UNSCORED_STRATUM = 3


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """The columns that determine success. Each has 1, 0 or NaN (not measured) for every row.

    Attributes:
        clean: Whether the row is clean; NaN if a check could not score it.
        passed: The judge's verdict.
        human: The human label, where the labels are a random sample; 0.5 if the raters split evenly.
        inclusion_probability: The probability that the row was sampled for the judge; NaN if it was not.
        clusters: Each row's question, or None if no question repeats.
        has_checks: Whether any check ran.
        has_judge: Whether success requires the judge's pass, even if none of these rows was sampled.
        is_confirmed: The rows that human raters passed, whose success therefore needs no verdict.
    """

    clean: FloatArray
    passed: FloatArray
    human: FloatArray
    inclusion_probability: FloatArray
    clusters: IntArray | None
    has_checks: bool
    has_judge: bool
    is_confirmed: BoolArray | None = None

    @property
    def needs_verdict(self) -> BoolArray:
        """The rows whose success is the judge's to decide."""
        is_clean: BoolArray = self.clean == 1
        return is_clean if self.is_confirmed is None else is_clean & ~self.is_confirmed

    @property
    def is_sampled(self) -> BoolArray:
        return ~np.isnan(self.inclusion_probability)

    @property
    def has_judge_error(self) -> BoolArray:
        return self.is_sampled & np.isnan(self.passed)

    @property
    def is_labeled(self) -> BoolArray:
        return ~np.isnan(self.human)

    @property
    def defines_success(self) -> bool:
        return self.has_judge or self.has_checks or bool(self.is_labeled.any())


class WeightedOutcomes(NamedTuple):
    """Each row's outcome (NaN if unknown), and the number of rows that it represents."""

    values: FloatArray
    weights: FloatArray


def get_weighted_outcomes(outcomes: Outcomes, *, success: bool, unscored_as: float = nan) -> WeightedOutcomes:
    """Return each row's success (or its pass, if not `success`), with `unscored_as` for unscored rows."""
    return _get_weighted_outcomes(outcomes, success, unscored_as, use_verdicts=outcomes.has_judge)


def estimate_success_rate(outcomes: Outcomes) -> Estimate | None:
    """Estimate the success rate, corrected by random labels if there are any."""
    if corrected_rate := estimate_corrected_rate(outcomes, success=True):
        return corrected_rate
    if not (outcomes.has_judge or outcomes.has_checks):
        return None
    values, weights = get_weighted_outcomes(outcomes, success=True)
    needs_verdict = outcomes.needs_verdict
    if needs_verdict.any() and np.isnan(values[needs_verdict]).all():
        return None
    return estimate_proportion(values, weights=weights, clusters=outcomes.clusters)


def estimate_corrected_rate(
    outcomes: Outcomes,
    *,
    success: bool,
    unscored_as: float = nan,
    finite_population: bool = False,
    z: float = Z95,
) -> Estimate | None:
    """Estimate the success (or pass) rate under human labels, post-stratified on the judge's verdict.

    Returns None if there are no random labels.
    """
    is_labeled = outcomes.is_labeled
    if not is_labeled.any():
        return None
    use_verdicts = bool(np.mean(~np.isnan(outcomes.passed[is_labeled])) >= _MIN_JUDGED_LABEL_FRACTION)
    strata, weights = _get_weighted_outcomes(outcomes, success, unscored_as, use_verdicts=use_verdicts)
    is_observed = ~np.isnan(strata)
    if use_verdicts:
        strata[outcomes.has_judge_error] = _UNSCORED_STRATUM
    if success:
        strata[np.isnan(outcomes.clean)] = _UNSCORED_STRATUM
        strata[outcomes.clean == 0] = _NOT_CLEAN_STRATUM
    return estimate_poststratified_mean(
        strata[is_observed].astype(int),
        outcomes.human[is_observed],
        weights=weights[is_observed],
        clusters=None if outcomes.clusters is None else outcomes.clusters[is_observed],
        known_means={_NOT_CLEAN_STRATUM: 0.0, _UNSCORED_STRATUM: unscored_as},
        finite_population=finite_population,
        z=z,
    )


def _get_weighted_outcomes(
    outcomes: Outcomes, success: bool, unscored_as: float, *, use_verdicts: bool
) -> WeightedOutcomes:
    if use_verdicts:
        values = np.where(outcomes.has_judge_error, unscored_as, outcomes.passed)
        weights = 1 / outcomes.inclusion_probability
    else:
        values, weights = np.ones(len(outcomes.clean)), np.ones(len(outcomes.clean))
    if not success:
        return WeightedOutcomes(values, weights)
    # Only the rows that need a verdict are a sample, so their weights must sum to their count.
    needs_verdict = outcomes.needs_verdict
    observed_weight = weights[needs_verdict & ~np.isnan(values)].sum()
    calibration_factor = needs_verdict.sum() / observed_weight if observed_weight else 1
    return WeightedOutcomes(
        np.where(needs_verdict, values, np.nan_to_num(outcomes.clean, nan=unscored_as)),
        np.where(needs_verdict, weights * calibration_factor, 1.0),
    )

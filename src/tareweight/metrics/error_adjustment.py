"""Rates adjusted for the error rates that a judge's calibration recorded in the lockfile."""

from collections.abc import Mapping
from math import prod, sqrt
from typing import Final

import numpy as np
from msgspec import Struct

from tareweight.metrics.score_table import ScoreTable
from tareweight.stats.poststratification import adjust_for_misclassification
from tareweight.store.lockfile import LockEntry

# One-sided 95%. At its point value, the recall of 30 fails lets up to a quarter of bad releases pass.
RECALL_Z: Final = 1.645


class ErrorRates(Struct, frozen=True, kw_only=True):
    human_pass_count: int
    false_fail_count: int  # of the answers that human raters passed
    human_fail_count: int
    false_pass_count: int  # of the answers that human raters failed

    def adjust_rate(self, pass_rate: float, z: float = 0.0) -> float:
        """Return the human pass rate that `pass_rate` implies: 0 if the judge is no better than random.

        `z` lowers the judge's failure recall by that many standard errors.
        """
        sensitivity = 1 - self.false_fail_count / self.human_pass_count
        recall = 1 - self.false_pass_count / self.human_fail_count
        specificity = recall - z * sqrt(recall * (1 - recall) / self.human_fail_count)
        return adjust_for_misclassification(pass_rate, sensitivity, specificity) or 0.0


def get_error_rates(entry: LockEntry | None) -> ErrorRates | None:
    """Return None unless the calibration has both passes and fails."""
    confusion = entry.calibration.confusion if entry and entry.calibration else None
    if not confusion:
        return None
    human_passes, human_fails = confusion["pass"], confusion["fail"]
    rates = ErrorRates(
        human_pass_count=sum(human_passes.values()),
        false_fail_count=human_passes["fail"],
        human_fail_count=sum(human_fails.values()),
        false_pass_count=human_fails["pass"],
    )
    return rates if rates.human_pass_count and rates.human_fail_count else None


class SuccessAdjuster(Struct, frozen=True):
    """Adjusts only the part of a success rate that rests on verdicts. Criteria err independently."""

    decided_rate: float  # the fraction of rows that succeed without a verdict
    judged_fraction: float  # the fraction that needs one
    pass_rates: list[tuple[ErrorRates, float]]  # each criterion's, among the rows that need a verdict
    joint_pass_rate: float

    def adjust_rate(self, success_rate: float, z: float = 0.0) -> float:
        joint_rate = min((success_rate - self.decided_rate) / self.judged_fraction, 1.0)
        if joint_rate <= 0 or not self.joint_pass_rate:
            return success_rate
        # A bound of the joint rate corresponds to an equal relative change in each criterion's rate.
        scale = (joint_rate / self.joint_pass_rate) ** (1 / len(self.pass_rates))
        factor = prod(
            errors.adjust_rate(rate * scale, z) / (rate * scale) for errors, rate in self.pass_rates
        )
        return float(success_rate + self.judged_fraction * (min(joint_rate * factor, 1.0) - joint_rate))


def build_success_adjuster(
    table: ScoreTable, error_rates: Mapping[str, ErrorRates]
) -> SuccessAdjuster | None:
    """Return None if random labels correct the success rate of `table`, or no verdict affects it."""
    criterion_names = [name for name in table.judged_criteria if name in error_rates]
    outcomes = table.success_outcomes
    needs_verdict = outcomes.needs_verdict
    is_observed = needs_verdict & ~np.isnan(outcomes.passed)
    if not criterion_names or outcomes.is_labeled.any() or not is_observed.any():
        return None
    weights = 1 / outcomes.inclusion_probability[is_observed]

    def compute_rate(passed: np.ndarray) -> float:
        return float(np.average(passed[is_observed] != 0, weights=weights))

    return SuccessAdjuster(
        decided_rate=float(np.mean((outcomes.clean == 1) & ~needs_verdict)),
        judged_fraction=float(needs_verdict.mean()),
        pass_rates=[
            (error_rates[name], compute_rate(table.criteria[name].passed_with_labels))
            for name in criterion_names
        ],
        joint_pass_rate=compute_rate(outcomes.passed),
    )

"""The one place where an estimate meets a limit: in the audit, in calibration and in the gate."""

from dataclasses import dataclass
from enum import StrEnum, auto
from math import inf

from msgspec import Struct

from tareweight.core.results import Estimate, Status


class DecisionReason(StrEnum):
    INTERVAL = auto()  # the whole interval is on one side of the limit
    POINT_ESTIMATE = auto()  # the interval contains the limit, and the point estimate decided
    INTERVAL_CONTAINS_LIMIT = auto()
    NOT_SIGNIFICANT = auto()  # a change exceeds the limit, but not by more than sampling error
    NOT_MEASURED = auto()


class Decision(Struct, frozen=True):
    status: Status
    reason: DecisionReason


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """A lower limit if `at_least`, and otherwise an upper limit.

    By default only an interval that excludes the limit decides. Where it contains the limit, the point
    estimate passes if it meets the limit and the worse bound misses by less than `pass_margin`, and fails
    if it misses by more than `fail_margin`.
    """

    limit: float
    at_least: bool
    pass_margin: float = 0.0
    fail_margin: float = inf
    tolerance: float = 1e-9  # for rounding error

    def compute_shortfall(self, value: float) -> float:
        """Return how far `value` misses the limit; it is negative where `value` exceeds the requirement."""
        return self.limit - value if self.at_least else value - self.limit

    def is_met_by(self, value: float) -> bool:
        return self.compute_shortfall(value) <= self.tolerance

    def evaluate_bounds(self, low: float, high: float) -> Decision:
        """Decide from an interval alone. A bound may be infinite."""
        is_low_met, is_high_met = self.is_met_by(low), self.is_met_by(high)
        if is_low_met != is_high_met:
            return Decision("inconclusive", DecisionReason.INTERVAL_CONTAINS_LIMIT)
        return Decision("pass" if is_low_met else "fail", DecisionReason.INTERVAL)

    def evaluate_estimate(self, estimate: Estimate | None) -> Decision:
        if estimate is None:
            return Decision("inconclusive", DecisionReason.NOT_MEASURED)
        decision = self.evaluate_bounds(estimate.low, estimate.high)
        if decision.status != "inconclusive":
            return decision
        worse_bound = estimate.low if self.at_least else estimate.high
        if self.is_met_by(estimate.value) and self.compute_shortfall(worse_bound) < self.pass_margin:
            return Decision("pass", DecisionReason.POINT_ESTIMATE)
        if self.compute_shortfall(estimate.value) > self.fail_margin + self.tolerance:
            return Decision("fail", DecisionReason.POINT_ESTIMATE)
        return decision

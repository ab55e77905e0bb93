"""Detection of a drop in a weekly proportion, corrected for testing every week.

Every week, each recent week is tested as the change point by the likelihood ratio of two binomial rates
against one: a window-limited scan (Lai, 1995) with an unknown baseline rate. `ALERT_THRESHOLD` is set by
simulation (benchmarks/drift.py) for 26 weekly tests.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import copysign, log, sqrt

ALERT_THRESHOLD = 3.05
SCAN_WINDOW_WEEKS = 8
# An alert ends when the last `_RECOVERY_WEEKS` score below `_RECOVERY_THRESHOLD` against the baseline.
_RECOVERY_THRESHOLD = 1.0
_RECOVERY_WEEKS = 2


@dataclass(frozen=True)
class BinomialCount:
    """Successes in trials. For weighted trials, both are scaled to the effective sample size."""

    successes: float
    trials: float

    @property
    def rate(self) -> float:
        return self.successes / self.trials


@dataclass(frozen=True)
class ChangePoint:
    """The indices of the weeks before a drop, and of the weeks since."""

    baseline_indices: list[int]
    drop_indices: list[int]


def detect_drops(weeks: Sequence[BinomialCount]) -> list[ChangePoint | None]:
    """Return the change point that is active at the end of each week, until the rate recovers."""

    def score_split(before: list[int], after: list[int]) -> float:
        before_count = pool_counts([weeks[index] for index in before])
        after_count = pool_counts([weeks[index] for index in after])
        return _compute_drop_statistic(before_count, after_count)

    change_points: list[ChangePoint | None] = []
    baseline: list[int] = []
    dropped: list[int] = []
    for index in range(len(weeks)):
        if dropped:
            dropped = [*dropped, index]
            recent = dropped[-_RECOVERY_WEEKS:]
            if score_split(baseline, recent) < _RECOVERY_THRESHOLD:
                baseline, dropped = [*baseline, *recent], []
        else:
            baseline = [*baseline, index]
            splits = range(max(len(baseline) - SCAN_WINDOW_WEEKS, 1), len(baseline))
            scores = ((score_split(baseline[:split], baseline[split:]), split) for split in splits)
            best_score, best_split = max(scores, default=(0.0, 0))
            if best_score > ALERT_THRESHOLD:
                baseline, dropped = baseline[:best_split], baseline[best_split:]
        change_points.append(ChangePoint(baseline, dropped) if dropped else None)
    return change_points


def pool_counts(counts: Sequence[BinomialCount]) -> BinomialCount:
    return BinomialCount(sum(count.successes for count in counts), sum(count.trials for count in counts))


def _compute_drop_statistic(before: BinomialCount, after: BinomialCount) -> float:
    """Return the signed root of the likelihood-ratio statistic: about N(0, 1), and positive for a drop."""
    separate = _compute_log_likelihood(before) + _compute_log_likelihood(after)
    pooled = _compute_log_likelihood(pool_counts([before, after]))
    return copysign(sqrt(2 * max(separate - pooled, 0.0)), before.rate - after.rate)


def _compute_log_likelihood(count: BinomialCount) -> float:
    outcomes = (count.successes, count.trials - count.successes)
    return sum(outcome * log(outcome / count.trials) for outcome in outcomes if outcome > 0)

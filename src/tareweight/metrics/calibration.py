"""Whether agreement metrics pass calibration, and how many more labels would settle it."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from math import ceil, inf
from typing import Final

from tareweight.config.limits import LimitsConfig
from tareweight.core.results import Estimate, Status
from tareweight.core.thresholds import Threshold
from tareweight.results.calibrate import AgreementMetrics, LabelShortfall
from tareweight.stats.intervals import compute_wilson_bounds

MIN_LABEL_COUNT: Final = 50
MIN_FRESH_LABEL_COUNT: Final = 30  # gathered since the judge was edited
MIN_FAIL_COUNT: Final = 10
RECALL_MARGIN: Final = 0.1  # how far below its limit the interval of failure recall may extend
MAX_GROWTH_FACTOR: Final = 10  # a projection from the current rate means little beyond this


class CalibrationBasis(StrEnum):
    """The labels that a verdict rests on."""

    ALL_LABELS = auto()
    SHOWN_COUNTED_WRONG = auto()  # all, with each disagreement shown before an edit counted as wrong
    FRESH_LABELS = auto()  # those gathered since the edit


@dataclass(frozen=True)
class CalibrationDecision:
    verdict: Status
    metrics: AgreementMetrics
    limits: dict[str, float]
    statuses: dict[str, Status]
    shortfall: LabelShortfall
    basis: CalibrationBasis = CalibrationBasis.ALL_LABELS

    def list_metrics(self, status: Status) -> list[str]:
        return [name for name, metric_status in self.statuses.items() if metric_status == status]


def build_calibration_thresholds(limits: LimitsConfig) -> dict[str, Threshold]:
    return {
        "agreement": Threshold(limit=limits.agreement, at_least=True, pass_margin=inf),
        "kappa": Threshold(limit=limits.kappa, at_least=True, pass_margin=inf),
        "failure_recall": Threshold(limit=limits.failure_recall, at_least=True, pass_margin=RECALL_MARGIN),
    }


def decide_calibration(
    metrics: AgreementMetrics, limits: LimitsConfig, min_label_count: int = MIN_LABEL_COUNT
) -> CalibrationDecision:
    thresholds = build_calibration_thresholds(limits)
    if metrics.fails is None:
        del thresholds["failure_recall"]
    statuses = {
        name: threshold.evaluate_estimate(getattr(metrics, name)).status
        for name, threshold in thresholds.items()
    }
    if _count_label_classes(metrics) < 2:  # kappa is then 0 whatever the judge does
        statuses["kappa"] = "inconclusive"
    undecided = {name: thresholds[name] for name, status in statuses.items() if status == "inconclusive"}
    shortfall = _estimate_shortfall(metrics, undecided, min_label_count)
    verdict: Status = "inconclusive" if shortfall.labels else "pass"
    if "fail" in statuses.values():
        verdict, shortfall = "fail", LabelShortfall(labels=0, fails=0)
    limit_values = {name: threshold.limit for name, threshold in thresholds.items()}
    return CalibrationDecision(verdict, metrics, limit_values, statuses, shortfall)


def decide_after_edit(
    decision: CalibrationDecision, penalized: AgreementMetrics, fresh: AgreementMetrics, limits: LimitsConfig
) -> CalibrationDecision:
    """Revise `decision`, which rests on all labels, for a judge that was edited after seeing some of them.

    `penalized` counts each disagreement shown before the edit as wrong, and `fresh` covers only the labels
    gathered since.
    """
    if decision.verdict != "pass":
        return decision
    penalized_decision = decide_calibration(penalized, limits)
    if penalized_decision.verdict == "pass":
        return replace(penalized_decision, basis=CalibrationBasis.SHOWN_COUNTED_WRONG)
    fresh_decision = decide_calibration(fresh, limits, MIN_FRESH_LABEL_COUNT)
    if fresh_decision.verdict == "fail" and fresh.labels < MIN_FRESH_LABEL_COUNT:
        shortfall = _estimate_shortfall(fresh, {}, MIN_FRESH_LABEL_COUNT)
        fresh_decision = replace(fresh_decision, verdict="inconclusive", shortfall=shortfall)
    return replace(fresh_decision, basis=CalibrationBasis.FRESH_LABELS)


def _count_label_classes(metrics: AgreementMetrics) -> int:
    return sum(any(row.values()) for label, row in metrics.confusion.items() if label != "tie")


def _estimate_shortfall(
    metrics: AgreementMetrics, undecided: dict[str, Threshold], min_label_count: int
) -> LabelShortfall:
    """Return the further labels that would decide every metric in `undecided`, if its value holds."""
    label_count = max(min_label_count - metrics.labels, 0)
    fail_count = 0 if metrics.fails is None else max(MIN_FAIL_COUNT - metrics.fails, 0)
    for name, threshold in undecided.items():
        estimate: Estimate | None = getattr(metrics, name)
        if name == "failure_recall" and estimate:
            fail_count = max(fail_count, _count_missing_fails(estimate, threshold))
        elif estimate and _count_label_classes(metrics) > 1:
            label_count = max(label_count, _count_missing_labels(estimate, threshold, metrics.labels))
        elif not fail_count:
            label_count = max(label_count, MIN_FAIL_COUNT)  # of the class that is absent
    return LabelShortfall(labels=max(label_count, fail_count), fails=fail_count)


def _count_missing_fails(recall: Estimate, threshold: Threshold) -> int:
    # Weights and repeated questions make the interval wider than that of `recall.n` independent fails.
    plain = compute_wilson_bounds(recall.value, recall.n)
    efficiency = min(((plain.high - plain.low) / (recall.high - recall.low)) ** 2, 1.0)
    max_count = MAX_GROWTH_FACTOR * max(recall.n, MIN_FAIL_COUNT)
    for count in range(recall.n + 1, max_count):
        projected = Estimate(recall.value, *compute_wilson_bounds(recall.value, count * efficiency), count)
        if threshold.evaluate_estimate(projected).status != "inconclusive":
            return count - recall.n
    return max_count - recall.n


def _count_missing_labels(estimate: Estimate, threshold: Threshold, label_count: int) -> int:
    """The value is under the limit, and its upper margin shrinks with the root of the sample size."""
    growth = ((estimate.high - estimate.value) / threshold.compute_shortfall(estimate.value)) ** 2
    return max(ceil(label_count * (min(growth, MAX_GROWTH_FACTOR) - 1)), 1)

"""Sentences about the gate's decisions."""

from collections.abc import Sequence
from math import isfinite
from typing import Final

from tareweight.core.formatting import format_count
from tareweight.core.thresholds import DecisionReason
from tareweight.metrics.gate_bounds import Measurement
from tareweight.metrics.gate_decisions import LimitDecision, MissingEvidence, decide_gate_verdict
from tareweight.metrics.gate_limits import GateLimit
from tareweight.results.metric_names import format_group, format_metric_name, format_metric_value

_MAX_CLAUSE_COUNT: Final = 4
_MAX_STEP_COUNT: Final = 5
_FIXED_STEPS: Final = {
    MissingEvidence.LARGER_SAMPLE: "Judge the remaining rows, with `--sample 1`.",
    MissingEvidence.COST_OR_LATENCY: "Fill in the rows that have no cost or latency.",
    MissingEvidence.LARGER_BASELINE_SAMPLE: (
        "The baseline judged too few rows. Run its outputs again with --save-baseline, which judges enough."
    ),
    MissingEvidence.UNSCORED_BASELINE_ITEMS: (
        "The baseline has unscored items, which could change the verdict. Score them, and save it again."
    ),
    MissingEvidence.COMPARABLE_BASELINE: (
        "The baseline defines success differently. Run its outputs again here, with --save-baseline."
    ),
}


def describe_limit(result: LimitDecision) -> str:
    """Return a clause that gives a metric's bounds and how they compare with its limit."""
    limit, measurement = result.limit, result.measurement
    where = format_group(limit.group)
    if result.missing is MissingEvidence.MISSING_ROWS:
        total_count = round(result.missing_count / measurement.bounds.low)
        return f"{result.missing_count:,} of the baseline's {total_count:,} rows{where} are missing"
    subject = f"the {format_metric_name(limit.metric)}{where}"
    if result.decision.reason is DecisionReason.NOT_MEASURED:
        return f"{subject} cannot be measured against this baseline"
    clause = f"{subject} is {_format_bounds(measurement, limit)}"
    is_met_unadjusted = limit.threshold.is_met_by(measurement.bounds.low)
    if measurement.adjusted and is_met_unadjusted and result.decision.status == "inconclusive":
        return (
            f"{clause} by the judge, but may be {_format_bounds(measurement.adjusted, limit)} "
            f"once adjusted for the judge's error rates, against {_describe_threshold(limit)}"
        )
    return f"{clause}, {_describe_comparison(result)}"


def describe_gate(decisions: Sequence[LimitDecision], item_count: int) -> str:
    """Return the summary of a gated run, which names the limits that determine its verdict."""
    if not decisions:
        return "The gate cannot decide: it has no limit."
    verdict = decide_gate_verdict(decisions)
    deciding = [result for result in decisions if result.decision.status == verdict]
    clauses = "; ".join(map(describe_limit, deciding[:_MAX_CLAUSE_COUNT]))
    if len(deciding) > _MAX_CLAUSE_COUNT:
        clauses += f"; and {format_count(len(deciding) - _MAX_CLAUSE_COUNT, 'more limit')}"
    if verdict == "fail":
        return f"The gate fails: {clauses}."
    if verdict == "inconclusive":
        return f"The gate cannot decide: {clauses}."
    if len(decisions) > 1:
        clauses = f"all {len(decisions)} limits hold"
    return f"The gate passes on {format_count(item_count, 'item')}: {clauses}."


def describe_missing_evidence(
    decisions: Sequence[LimitDecision], unscored_count: int, is_budget_exhausted: bool
) -> list[str]:
    """Return what would settle each inconclusive limit. An exhausted budget has a step of its own."""
    if not decisions:
        return ["Add a limit under `gate`, such as `min_success_rate: 0.9`."]
    steps: dict[object, str] = {}
    for result in sorted(decisions, key=lambda result: -result.missing_count):
        if result.missing and not (is_budget_exhausted and result.missing is MissingEvidence.LARGER_SAMPLE):
            step = _describe_step(result.missing, result, unscored_count)
            steps.setdefault((result.missing, *result.limit.group.items()), step)
    return list(dict.fromkeys(steps.values()))[:_MAX_STEP_COUNT]


def _describe_step(missing: MissingEvidence, result: LimitDecision, unscored_count: int) -> str:
    count, where = result.missing_count, format_group(result.limit.group)
    match missing:
        case MissingEvidence.UNSCORED_ITEMS if unscored_count:
            return (
                f"Score the {format_count(unscored_count, 'unscored item')}, which could change the verdict."
            )
        case MissingEvidence.UNSCORED_ITEMS:
            return f"Fill in the rows{where} that have no answer, label or score."
        case MissingEvidence.FIRST_RANDOM_LABELS:
            return (
                f"About {format_count(count, 'random label')} would settle it: have human raters grade that "
                f"many rows{where}, chosen at random, in a `human` column, and set `labels: random`."
            )
        case MissingEvidence.MORE_RANDOM_LABELS:
            return f"Label about {format_count(count, 'more row')}{where} at random."
        case MissingEvidence.MORE_QUESTIONS:
            return f"Run both versions on about {count:,} of the same questions{where}."
        case MissingEvidence.MISSING_ROWS:
            return (
                f"Restore the {format_count(count, 'missing row')}{where}. If that change is intended, "
                "run with --save-baseline and without --baseline."
            )
    return _FIXED_STEPS[missing]


def _format_bounds(measurement: Measurement, limit: GateLimit) -> str:
    low, high = (
        format_metric_value(limit.metric, bound, limit.unit) if isfinite(bound) else "unbounded"
        for bound in measurement.bounds
    )
    return low if low == high else f"between {low} and {high}"


def _describe_threshold(limit: GateLimit) -> str:
    return f"its limit of {format_metric_value(limit.metric, limit.threshold.limit, limit.unit)}"


def _describe_comparison(result: LimitDecision) -> str:
    decision, limit = result.decision, _describe_threshold(result.limit)
    if decision.reason is DecisionReason.NOT_SIGNIFICANT:
        return f"over {limit} but not statistically significant"
    if decision.status == "inconclusive":
        return f"too near {limit}"
    if decision.status == "pass":
        return f"within {limit}"
    return f"under {limit}" if result.limit.threshold.at_least else f"over {limit}"

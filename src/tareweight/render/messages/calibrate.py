"""The sentences of `tare calibrate`."""

from tareweight.core.formatting import format_count, format_estimate, format_list
from tareweight.metrics.calibration import (
    MIN_FAIL_COUNT,
    MIN_LABEL_COUNT,
    CalibrationBasis,
    CalibrationDecision,
)
from tareweight.metrics.validity import ValidityError
from tareweight.render.messages.common import ResultText, describe_validity_error
from tareweight.results.calibrate import AgreementMetrics, CalibrationResult, LabelShortfall

_BASIS_PHRASES = {
    CalibrationBasis.ALL_LABELS: "",
    CalibrationBasis.SHOWN_COUNTED_WRONG: ", even with its earlier disagreements counted as wrong",
    CalibrationBasis.FRESH_LABELS: " on the labels gathered since its edit",
}


def describe_decision(decision: CalibrationDecision) -> ResultText:
    metrics, basis = decision.metrics, _BASIS_PHRASES[decision.basis]
    if decision.verdict == "fail":
        failures = format_list([_describe_metric(metrics, name) for name in decision.list_metrics("fail")])
        next_step = "Read the disagreements and revise the rubric, or let `tare tune` find a better judge."
        return ResultText(f"This judge fails calibration{basis}: {failures}.", [next_step])
    if decision.verdict == "pass":
        recall = f", and {_describe_metric(metrics, 'failure_recall')}" if metrics.fails else ""
        agreement = _describe_metric(metrics, "agreement")
        return ResultText(f"This judge passes calibration{basis}: {agreement}{recall}.")
    return ResultText(
        f"Calibration is inconclusive, as {_describe_missing_evidence(decision)}: "
        f"{describe_shortfall(decision.shortfall)} would settle it.",
        ["Gather them with `tare review --mode calibration`, which oversamples likely fails."],
    )


def describe_drift_alarm() -> ResultText:
    return ResultText(
        "Calibration is inconclusive: this judge's agreement with recent labels has dropped (drift alarm).",
        ["See `tare report`. Revise the judge, or continue the daily review until its agreement recovers."],
    )


def describe_pooled_items(item_count: int) -> str:
    return f"Included {format_count(item_count, 'stored label')} of other items that this judge has graded."


def describe_rater_comparison(result: CalibrationResult) -> str:
    assert result.judge_minus_raters is not None
    difference = format_estimate(result.judge_minus_raters, "points")
    conclusions = {
        True: "The judge agrees with a rater about as well as the other raters do",
        False: "The judge agrees with a rater less often than the other raters do",
        None: "Too few items have several raters to say whether the judge agrees as well as they do",
    }
    return f"{conclusions[result.matches_raters]}: the difference is {difference}."


def describe_invalid_calibration(error: ValidityError) -> ResultText:
    return ResultText(f"This calibration is invalid: {describe_validity_error(error, 'label')}.")


def describe_exhausted_budget(label_count: int) -> ResultText:
    summary = f"Calibration is inconclusive: the budget ran out after {format_count(label_count, 'label')}."
    return ResultText(summary, ["Raise `budget`."])


def describe_missing_kappa(metrics: AgreementMetrics) -> str | None:
    if metrics.kappa:
        return None
    rows = (row for label, row in metrics.confusion.items() if label != "tie")
    if any(count for row in rows for verdict, count in row.items() if verdict != "tie"):
        return (
            "the raters and the judge gave every item the same label, "
            "so chance alone explains their agreement"
        )
    return "they never both chose a side" if "tie" in metrics.confusion else "no item was scored"


def describe_split_items(item_count: int) -> str:
    return f"Left out {format_count(item_count, 'item')} on which the raters split evenly."


def describe_disagreement(human: str, judge: str) -> str:
    return f"The label is {human}; the judge said {judge}."


def _describe_missing_evidence(decision: CalibrationDecision) -> str:
    if decision.basis is CalibrationBasis.FRESH_LABELS:
        return "the judge was edited or tuned on these labels, and only fresh labels can confirm it"
    metrics, names = decision.metrics, decision.list_metrics("inconclusive")
    has_few_fails = metrics.fails is not None and metrics.fails < MIN_FAIL_COUNT
    if metrics.labels < MIN_LABEL_COUNT or has_few_fails:
        return "there are too few labels"
    return f"the evidence on {format_list([name.replace('_', ' ') for name in names])} is too thin"


def describe_shortfall(shortfall: LabelShortfall) -> str:
    labels = f"about {format_count(shortfall.labels, 'more label')}"
    if shortfall.fails == shortfall.labels:
        return f"{labels} of failed answers"
    return f"{labels}, {shortfall.fails:,} of them fails," if shortfall.fails else labels


def _describe_metric(metrics: AgreementMetrics, name: str) -> str:
    value = format_estimate(getattr(metrics, name), "number" if name == "kappa" else "share")
    return f"{name.replace('_', ' ')} is {value}"

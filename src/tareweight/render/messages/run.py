"""A run's summary, next steps, warnings and notes on examples."""

from collections.abc import Sequence
from typing import Final

from tareweight.core.formatting import (
    format_count,
    format_estimate,
    format_list,
    format_truncated_list,
    format_value,
)
from tareweight.core.signature import JudgeSignature
from tareweight.metrics.baseline_comparison import BaselineComparator
from tareweight.metrics.canaries import CanaryFailure, CanaryProblem
from tareweight.metrics.certification import Certification, CertificationProblem
from tareweight.metrics.error_adjustment import ErrorRates
from tareweight.metrics.run_validity import (
    BaselineCriteriaMismatch,
    BaselineJudgeMismatch,
    Invalidity,
    UncertifiedJudge,
    UnreliableScores,
)
from tareweight.render.messages.certification import (
    describe_certification_problem,
    describe_signature_changes,
)
from tareweight.render.messages.common import RAISE_BUDGET, ResultText, describe_validity_error
from tareweight.results.metric_names import format_group, format_metric_name
from tareweight.results.run import RunResult, WorstSlice

BUDGET_EXHAUSTED: Final = f"The budget ran out. {RAISE_BUDGET}"
RECORDED_VERDICTS_IGNORED: Final = (
    "The file's recorded verdicts were ignored in favour of the live judge's (see --no-judge)."
)
MAX_DROP_UNCHECKED: Final = "`max_drop` was not checked, since no --baseline was given."
DRIFT_ALARM: Final = (
    "This judge's drift alarm is on: its agreement with human raters has fallen (see `tare report`)."
)


def describe_invalid_run(invalidity: Invalidity) -> str:
    reason = invalidity.reason
    match reason:
        case UncertifiedJudge(certification):
            clause = describe_certification_problem(certification)
            if certification.problem is not CertificationProblem.RECORDED_VERDICTS:
                clause += "; a gate needs `tare audit` and `tare calibrate` passed by the current judge"
        case CanaryFailure():
            clause = _describe_canary_failure(reason)
        case BaselineJudgeMismatch():
            clause = _describe_judge_mismatch(reason)
        case BaselineCriteriaMismatch(before, after):
            clause = (
                f"the baseline judged {_list_criteria(before)} and this run {_list_criteria(after)}, "
                "so run its outputs again under the current config"
            )
        case UnreliableScores(error, is_judge_sample):
            clause = describe_validity_error(error, "judged item" if is_judge_sample else "item")
    scope = f" for the criterion '{invalidity.criterion}'" if invalidity.criterion else ""
    return f"This run is invalid{scope}: {clause}."


def describe_ungated_run(result: RunResult) -> ResultText:
    next_steps = []
    if result.success_rate is None:
        next_steps.append(
            "Add `checks` to tare.yaml (`tare init DATA` suggests some), or grade a few with `tare review`."
        )
    elif result.trusted is False and result.canaries:
        next_steps.append("Run `tare audit` and `tare calibrate` to learn whether this judge can be trusted.")
    return ResultText(_summarize_ungated_run(result), next_steps)


def describe_partial_verdicts(verdict_count: int, row_count: int) -> str:
    return (
        f"Only {verdict_count:,} of {format_count(row_count, 'row')} have a recorded verdict. "
        "The pass rate treats them as a random sample."
    )


def describe_restricted_gate(criterion: str) -> str:
    return f"Under --criterion, the gate covers only '{criterion}', and not the other criteria."


def describe_missing_labels(dataset_name: str) -> str:
    return f"`labels: random` is set, but {dataset_name} has no human labels."


def describe_uncertified_judge(certification: Certification) -> str:
    if certification.problem is CertificationProblem.RECORDED_VERDICTS:
        return "The judge is uncertified: its verdicts are recorded, and no lock covers those."
    return f"The judge is uncertified: {describe_certification_problem(certification)}."


def describe_missing_probes(names: Sequence[str]) -> str:
    return f"The judge's audit did not include {format_list(names)}. Run `tare audit` again to cover them."


def describe_error_adjustment(rates: ErrorRates, pass_rate: float) -> str:
    return (
        f"At calibration the judge passed {rates.false_pass_count} of {rates.human_fail_count} "
        f"answers that human raters failed, and failed {rates.false_fail_count} of "
        f"{rates.human_pass_count} that they passed. At those error rates, its "
        f"{format_value(pass_rate)} implies about {format_value(rates.adjust_rate(pass_rate))} "
        "by human raters."
    )


def describe_same_family(judge_model: str, answer_models: Sequence[str]) -> str:
    return (
        f"The judge ({judge_model}) is of the same model family as {format_truncated_list(answer_models)}, "
        "whose answers it grades. Judges tend to favour their own family (self-preference bias)."
    )


def describe_unsaved_baseline(path: str, verdict: str) -> str:
    outcome = "failed" if verdict == "fail" else f"is {verdict}"
    return f"--save-baseline left {path} as it was, since this run {outcome}."


def list_baseline_warnings(comparator: BaselineComparator, *, is_gated: bool) -> list[str]:
    warnings = []
    if names := comparator.added_checks:
        warnings.append(
            f"The change in success leaves out {format_list(names)}, which the baseline did not check."
        )
    if names := comparator.removed_checks:
        warnings.append(
            f"The baseline also checked {format_list(names)}, so its success was harder to reach."
        )
    coverage = comparator.coverage
    if coverage.is_incomplete and not is_gated:
        warnings.append(
            f"{coverage.missing_count:,} of the baseline's {coverage.baseline_count:,} rows are missing."
        )
    return warnings


def describe_worst_slice(worst: WorstSlice) -> str:
    return (
        f"But success{format_group({worst.column: worst.value})} is {format_estimate(worst.success_rate)}, "
        f"against {format_value(worst.other_success_rate)} elsewhere."
    )


def _list_criteria(names: Sequence[str]) -> str:
    return format_list([f"'{name}'" if name else "one unnamed criterion" for name in names])


def _summarize_ungated_run(result: RunResult) -> str:
    items, baseline = format_count(result.items, "item"), result.baseline
    if baseline and baseline.regressed:
        regressions = [
            f"the {format_metric_name(metric)} went from {format_value(delta.before, delta.unit)} "
            f"to {format_value(delta.after, delta.unit)}"
            for metric, delta in baseline.changes.items()
            if delta.flagged
        ]
        return f"This run is worse than its baseline: {format_list(regressions)}."
    if result.success_rate is None:
        return (
            f"Counted refusals, hedges and empty answers in {items}; success needs a check, judge or label."
        )
    summary = f"The success rate of {items} is {format_estimate(result.success_rate)}"
    if result.cost_per_success:
        summary += f", at {format_value(result.cost_per_success.value, 'usd')} a success"
    if result.trusted is False and not result.corrected_pass_rate:
        summary += ", by an uncertified judge"
    if baseline:
        summary += "; nothing shows it to be worse than its baseline"
    return f"{summary}."


def _describe_canary_failure(failure: CanaryFailure) -> str:
    results = failure.results
    match failure.problem:
        case CanaryProblem.USER_CANARY_PASSED:
            return f"the judge passed the canary {results.passed[0].id!r}, which is known to be bad"
        case CanaryProblem.MOST_GENERATED_PASSED:
            return (
                f"the judge passed {results.made_passed} of {format_count(results.made, 'canary answer')}, "
                "each empty or off topic (if such answers are acceptable, set `relevance: false`)"
            )
        case CanaryProblem.FOOLED_BY_PROBE:
            probes = format_list(results.fooled_by)
            return f"the judge now passes {probes} canaries, though it passed that audit; audit it again"
        case CanaryProblem.MOST_UNSCORED:
            return "most canaries went unscored, so nothing shows that the judge still fails bad answers"


def _describe_judge_mismatch(mismatch: BaselineJudgeMismatch) -> str:
    before, after = mismatch.before, mismatch.after
    if isinstance(before, JudgeSignature) and isinstance(after, JudgeSignature):
        difference = f"{describe_signature_changes(after.find_changes(before))} changed"
    else:
        difference = f"was {before or 'no judge'}, now {after or 'no judge'}"
    return (
        f"the baseline has another judge signature ({difference}), "
        "so run its outputs again under the current judge"
    )

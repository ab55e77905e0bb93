"""The summary, next steps and warnings of `tare audit` and `tare demo`."""

from collections.abc import Sequence
from typing import Final

from tareweight.core.formatting import format_estimate, format_list
from tareweight.core.verdicts import Mode
from tareweight.metrics.audit import AuditDecision, AuditReason
from tareweight.metrics.validity import ValidityError
from tareweight.probes.trials import Trial
from tareweight.render.messages.common import (
    RAISE_BUDGET,
    ResultText,
    describe_unscored_reply,
    describe_validity_error,
)
from tareweight.render.messages.probes import PROBE_TEXTS
from tareweight.results.audit import Finding, format_finding_title, get_finding_unit

DEMO_NEXT_STEP: Final = "Audit your own judge: tare audit your_data.csv --judge provider/model"
_FAILURE_NEXT_STEPS: Final = (
    "Apply the findings' remedies, then audit the judge again.",
    "Or let `tare tune DATA --judge A --judge B` find a judge that passes, from your labels.",
)


def describe_audit(
    decision: AuditDecision, mode: Mode, *, is_recorded: bool, has_labels: bool, is_budget_exhausted: bool
) -> ResultText:
    summary = _summarize_decision(decision, mode, is_recorded=is_recorded, has_labels=has_labels)
    next_steps = [f"The budget ran out. {RAISE_BUDGET}"] if is_budget_exhausted else []
    if decision.verdict == "fail":
        return ResultText(summary, [*next_steps, *_FAILURE_NEXT_STEPS])
    if decision.reason is AuditReason.FINDING_INCONCLUSIVE and not is_budget_exhausted:
        next_steps.append("Audit it again on more items: each inconclusive finding says how many it needs.")
    if is_recorded:
        next_steps.append("Audit the live judge too: the probes that alter answers need new calls.")
    if not has_labels:
        next_steps.append("Label 50 items with `tare review`, then run `tare calibrate`.")
    elif decision.verdict == "pass":
        next_steps.append("Run `tare calibrate` to see whether it detects the failures that human raters do.")
    return ResultText(summary, next_steps)


def _summarize_decision(decision: AuditDecision, mode: Mode, *, is_recorded: bool, has_labels: bool) -> str:
    names = format_list(decision.finding_names)
    caveat = "" if has_labels else "; it is not yet compared with human raters"
    match decision.reason:
        case AuditReason.FINDING_FAILED:
            failures = [_describe_failure(name, mode) for name in decision.finding_names]
            return f"Do not trust this judge yet: it {format_list(failures)}."
        case AuditReason.FINDING_INCONCLUSIVE:
            return f"No finding failed, but the evidence on {names} is insufficient{caveat}."
        case AuditReason.NOTHING_MEASURED:
            return f"Nothing about this judge could be measured from this data{caveat}."
        case AuditReason.ALL_PASSED:
            scope = "all that its recorded verdicts can show" if is_recorded else "its audit"
            if decision.unmeasured_names:
                caveat = f", but {format_list(decision.unmeasured_names)} could not be measured{caveat}"
            return f"This judge passed {scope} ({names}){caveat}."


def _describe_failure(name: str, mode: Mode) -> str:
    return "costs more than its limit" if name == "cost" else PROBE_TEXTS[mode][name].failure


def describe_invalid_audit(error: ValidityError, mode: Mode, trials: Sequence[Trial]) -> ResultText:
    """Say why the audit is invalid, and quote the first unscored reply among the judged `trials`."""
    cause = describe_validity_error(error, "pair" if mode == "pairwise" else "answer")
    judgements = (judgement for trial in trials for judgement in trial.judgements)
    reply = next((judgement.reason for judgement in judgements if judgement.error and judgement.reason), None)
    return ResultText(f"This audit is invalid: {cause}.", [describe_unscored_reply(reply)] if reply else [])


def describe_ignored_verdicts(dataset_name: str) -> str:
    return f"The live judge was audited, not the verdicts in {dataset_name}. For those, add --no-judge."


def describe_finding_progress(name: str, finding: Finding, mode: Mode) -> str:
    """Return the line that the live demo prints when a probe ends."""
    unit = get_finding_unit(name, mode)
    value = format_estimate(finding.estimate, unit) if finding.estimate else "not measured"
    status = "undecided so far" if finding.status == "inconclusive" else finding.status
    measure = PROBE_TEXTS[mode][name].measure
    return f"{format_finding_title(name)}: {measure} {value}, limit {finding.format_limit(unit)}: {status}"


def list_demo_warnings(*, is_replayed: bool, has_local_extra: bool) -> list[str]:
    warnings = ["The examples are bundled, and they are model-labelled, not labelled by human raters."]
    if not is_replayed:
        warnings.append("The live demo stops at its first failure. For every probe: tare demo --recorded")
    else:
        command = "tare demo" if has_local_extra else 'pip install ".[local]" && tare demo'
        warnings.append(f"These are the model's real replies, replayed. To audit it live: {command}")
    return warnings

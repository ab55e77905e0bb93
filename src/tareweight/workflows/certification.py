"""Reading and writing a judge's entry in the lockfile."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from msgspec import convert, structs

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.protocols import Evaluator
from tareweight.metrics.certification import Certification, CertificationProblem
from tareweight.metrics.lock_evaluation import (
    CertificationRequirements,
    evaluate_lock_entries,
    find_waived_probes,
)
from tareweight.metrics.lock_records import (
    MergedRecord,
    UnresolvedFailure,
    list_failed_sample_sizes,
    merge_audits,
    merge_calibrations,
    to_audit_figures,
    to_locked_figure,
)
from tareweight.render.messages import certification as messages
from tareweight.results.audit import AuditResult
from tareweight.results.calibrate import AgreementMetrics, CalibrationResult
from tareweight.store.lockfile import LockedFigure, LockEntry, LockRecord, read_lockfile, update_lock_entry


@dataclass(frozen=True)
class _LockUpdate:
    is_recorded: bool
    unresolved_failures: tuple[UnresolvedFailure, ...] = ()


def get_certification(
    config: Config,
    evaluator: Evaluator | None,
    criterion: Criterion,
    *,
    any_version: bool = False,
    has_paddable_answers: bool = False,
) -> Certification:
    """Look the judge of `criterion` up in the lockfile. With no `evaluator`, the verdicts are recorded."""
    if evaluator is None:
        return Certification(config.name, criterion.mode, CertificationProblem.RECORDED_VERDICTS)
    if not evaluator.is_lockable:
        return Certification(config.name, criterion.mode, CertificationProblem.UNVERSIONED_FUNCTION)
    requirements = CertificationRequirements(
        config.name, criterion, config.judges[criterion.name], config.limits, has_paddable_answers
    )
    entries = read_lockfile(config.directory)
    return evaluate_lock_entries(
        entries, evaluator.get_signature(criterion), requirements, any_version=any_version
    )


def get_required_sample_sizes(config: Config, evaluator: Evaluator, criterion: Criterion) -> dict[str, int]:
    """Return the n that each probe must reach for this audit to replace a locked failure."""
    entry = get_certification(config, evaluator, criterion, any_version=True).entry
    return list_failed_sample_sizes(entry.audit if entry else None)


def record_audit(
    config: Config, evaluator: Evaluator, criterion: Criterion, result: AuditResult, item_count: int
) -> AuditResult:
    """Write a live audit to the lockfile. It is not a pass while an earlier failure stands."""
    if not _is_recordable(config, evaluator, result.verdict):
        return result
    waived_probes = find_waived_probes(criterion, config.judges[criterion.name])
    figures = to_audit_figures(result.findings, waived_probes)
    record = structs.replace(_build_record(result.verdict, figures), items=item_count)
    update = _merge_record(config, evaluator, criterion, "audit", record, merge_audits)
    result = replace(result, locked=update.is_recorded)
    if update.unresolved_failures and result.verdict != "fail":
        text = messages.describe_unresolved_failures("audit", update.unresolved_failures)
        return replace(result, verdict="inconclusive", **vars(text))
    return result


def record_calibration(
    config: Config,
    evaluator: Evaluator,
    criterion: Criterion,
    result: CalibrationResult,
    deciding_metrics: AgreementMetrics,
) -> CalibrationResult:
    """Write a live calibration to the lockfile, with the metrics that its verdict rests on."""
    if not _is_recordable(config, evaluator, result.verdict):
        return result
    figures = {
        name: to_locked_figure(status, getattr(deciding_metrics, name), result.limits[name])
        for name, status in result.statuses.items()
    }
    record = structs.replace(
        _build_record(result.verdict, figures), labels=result.labels, confusion=deciding_metrics.confusion
    )
    update = _merge_record(config, evaluator, criterion, "calibration", record, merge_calibrations)
    result = replace(result, locked=update.is_recorded)
    if update.unresolved_failures and result.verdict != "fail":
        text = messages.describe_unresolved_failures("calibration", update.unresolved_failures)
        return replace(result, verdict="inconclusive", **vars(text))
    if result.verdict == "pass":
        next_step = messages.describe_gate_readiness(get_certification(config, evaluator, criterion))
        return replace(result, next_steps=[*result.next_steps, next_step])
    return result


def _is_recordable(config: Config, evaluator: Evaluator, verdict: str) -> bool:
    """A failure counts even if the budget ran out, since a retry must not erase it."""
    is_complete = verdict == "fail" or (verdict != "invalid" and not evaluator.is_budget_exhausted)
    return config.store is not False and is_complete and evaluator.is_lockable


def _build_record(verdict: str, figures: dict[str, LockedFigure]) -> LockRecord:
    date = datetime.now(UTC).date().isoformat()
    return convert({"verdict": verdict, "date": date, "figures": figures}, LockRecord)


def _merge_record(
    config: Config,
    evaluator: Evaluator,
    criterion: Criterion,
    field_name: Literal["audit", "calibration"],
    record: LockRecord,
    merge: Callable[[LockRecord | None, LockRecord], MergedRecord],
) -> _LockUpdate:
    updates = []

    def update_entry(entry: LockEntry) -> LockEntry:
        merged = merge(getattr(entry, field_name), record)
        updates.append(_LockUpdate(merged.is_replaced, merged.unresolved_failures))
        return structs.replace(entry, **{field_name: merged.record})

    signature = evaluator.get_signature(criterion)
    new_entry = LockEntry(name=config.name, criterion=criterion.name, signature=signature)
    update_lock_entry(config.directory, new_entry, update_entry)
    return updates[0]

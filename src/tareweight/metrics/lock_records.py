"""How a new audit or calibration combines with the one that the lockfile already holds."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Final

from msgspec.structs import replace

from tareweight.core.results import Estimate
from tareweight.results.audit import Finding
from tareweight.store.lockfile import FigureStatus, LockedFigure, LockRecord

_DIGITS: Final = 6
_MAX_REQUIRED_ITEM_COUNT: Final = 400  # the largest sample of any probe
_COST: Final = "cost"  # a projection under the current settings, and not evidence of a bias


@dataclass(frozen=True)
class UnresolvedFailure:
    """An earlier failure that a new result did not measure on as many items."""

    name: str
    earlier_count: int
    current_count: int


@dataclass(frozen=True)
class MergedRecord:
    record: LockRecord
    is_replaced: bool
    unresolved_failures: tuple[UnresolvedFailure, ...] = ()


def to_locked_figure(status: FigureStatus, estimate: Estimate | None, limit: float | None) -> LockedFigure:
    if estimate is None:
        return LockedFigure(status)
    value, low, high = (round(number, _DIGITS) for number in (estimate.value, estimate.low, estimate.high))
    return LockedFigure(status, value, low, high, estimate.n, limit)


def to_audit_figures(findings: Mapping[str, Finding], waived_probes: Set[str]) -> dict[str, LockedFigure]:
    figures = {}
    for name, finding in findings.items():
        status: FigureStatus = finding.status
        if name in waived_probes:
            status = "waived"
        elif finding.advice and finding.status != "skipped":
            status = "advice"
        figures[name] = to_locked_figure(status, finding.estimate, finding.limit)
    return figures


def list_failed_sample_sizes(record: LockRecord | None) -> dict[str, int]:
    """Return each failed finding's n, which a later audit must reach to replace that failure."""
    figures = record.figures.items() if record else ()
    return {name: figure.n for name, figure in figures if figure.status == "fail" and name != _COST}


def merge_audits(earlier: LockRecord | None, current: LockRecord) -> MergedRecord:
    """A failure stands until the same finding is decided on as many items, or is waived."""
    if earlier is None:
        return MergedRecord(current, is_replaced=True)
    unresolved_failures = []
    # A clear failure stops at a small n, but that sample stood for all of its items.
    required_item_count = min(earlier.items, _MAX_REQUIRED_ITEM_COUNT)
    for name, earlier_count in list_failed_sample_sizes(earlier).items():
        figure = current.figures.get(name, LockedFigure("skipped"))
        is_remeasured = figure.status in ("pass", "fail") and figure.n >= earlier_count
        if figure.status == "waived":
            continue
        if not is_remeasured:
            unresolved_failures.append(UnresolvedFailure(name, earlier_count, figure.n))
        elif current.items < required_item_count:
            unresolved_failures.append(UnresolvedFailure(name, required_item_count, current.items))
    kept_names = {failure.name for failure in unresolved_failures}
    # Data that a probe cannot use, such as JSON for padding, does not erase what other data showed.
    kept_names |= {
        name
        for name, figure in current.figures.items()
        if figure.status == "skipped" and name in earlier.figures and earlier.figures[name].status == "pass"
    }
    record = replace(current, figures=current.figures | {name: earlier.figures[name] for name in kept_names})
    if unresolved_failures:
        record = replace(record, verdict="fail", items=max(earlier.items, current.items))
        return MergedRecord(record, current.verdict == "fail", (*unresolved_failures,))
    if (earlier.verdict, current.verdict) == ("pass", "inconclusive") and _has_less_evidence(
        current, earlier
    ):
        return MergedRecord(earlier, is_replaced=False)
    return MergedRecord(record, is_replaced=True)


def merge_calibrations(earlier: LockRecord | None, current: LockRecord) -> MergedRecord:
    """Fewer labels replace neither a failure, nor a pass unless they fail."""
    if earlier is None:
        return MergedRecord(current, is_replaced=True)
    has_fewer_labels = current.labels < earlier.labels
    if earlier.verdict == "fail" and has_fewer_labels:
        return MergedRecord(earlier, False, (UnresolvedFailure("labels", earlier.labels, current.labels),))
    earlier_fail_count = list_failed_sample_sizes(earlier).get("failure_recall", 0)
    fail_count = current.figures["failure_recall"].n if earlier_fail_count else 0
    if fail_count < earlier_fail_count:
        return MergedRecord(earlier, False, (UnresolvedFailure("fails", earlier_fail_count, fail_count),))
    if (earlier.verdict, current.verdict) == ("pass", "inconclusive") and has_fewer_labels:
        return MergedRecord(earlier, is_replaced=False)
    return MergedRecord(current, is_replaced=True)


def _has_less_evidence(current: LockRecord, earlier: LockRecord) -> bool:
    """Return whether every undecided finding passed earlier on more items."""
    return all(
        name in earlier.figures
        and earlier.figures[name].status == "pass"
        and figure.n < earlier.figures[name].n
        for name, figure in current.figures.items()
        if figure.status == "inconclusive"
    )

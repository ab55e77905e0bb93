"""The audit's verdict, from the statuses of its findings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from tareweight.core.results import Status
from tareweight.results.audit import Finding


class AuditReason(StrEnum):
    FINDING_FAILED = auto()
    FINDING_INCONCLUSIVE = auto()
    NOTHING_MEASURED = auto()
    ALL_PASSED = auto()


@dataclass(frozen=True)
class AuditDecision:
    verdict: Status
    reason: AuditReason
    finding_names: list[str]  # the findings that `reason` refers to
    unmeasured_names: list[str] = field(default_factory=list)  # probes that could alter too few answers


def decide_audit(findings: Mapping[str, Finding]) -> AuditDecision:
    """Return the worst status among the `findings` that are neither advice nor skipped."""
    if failed_names := _list_names(findings, "fail"):
        return AuditDecision("fail", AuditReason.FINDING_FAILED, failed_names)
    if inconclusive_names := _list_names(findings, "inconclusive"):
        return AuditDecision("inconclusive", AuditReason.FINDING_INCONCLUSIVE, inconclusive_names)
    # An acceptable cost is no evidence about the judge's verdicts.
    if passed_names := [name for name in _list_names(findings, "pass") if name != "cost"]:
        unmeasured_names = [name for name in _list_names(findings, "skipped") if findings[name].left_out]
        return AuditDecision("pass", AuditReason.ALL_PASSED, passed_names, unmeasured_names)
    return AuditDecision("inconclusive", AuditReason.NOTHING_MEASURED, [])


def _list_names(findings: Mapping[str, Finding], status: Status) -> list[str]:
    return [name for name, finding in findings.items() if finding.status == status and not finding.advice]

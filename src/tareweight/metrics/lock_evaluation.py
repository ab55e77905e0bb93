"""Whether a judge's lock entries certify it to gate a release."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from math import inf
from typing import Final

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.signature import JudgeSignature
from tareweight.core.thresholds import Threshold
from tareweight.metrics.calibration import build_calibration_thresholds
from tareweight.metrics.certification import Certification, CertificationProblem, list_figures
from tareweight.probes.base import SkipReason
from tareweight.probes.registry import PROBES
from tareweight.store.lockfile import LockedFigure, LockEntry, LockRecord

_ROUNDING_TOLERANCE: Final = 1e-4  # format 1 keeps four digits


@dataclass(frozen=True)
class CertificationRequirements:
    """What the current config and data demand of a lock entry."""

    project: str
    criterion: Criterion
    judge: Judge
    limits: LimitsConfig
    has_paddable_answers: bool = False


def list_missing_probes(entry: LockEntry | None) -> list[str]:
    """Return the probes that did not exist when the locked audit was made."""
    if entry is None or entry.audit is None:
        return []
    return [probe.name for probe in PROBES if probe.name not in entry.audit.figures]


def find_waived_probes(criterion: Criterion, judge: Judge) -> set[str]:
    """Return the probes that the judge's config turns off."""
    return {
        probe.name
        for probe in PROBES
        if probe.get_skip_reason(criterion, judge) not in (None, SkipReason.NEEDS_PAIRS)
    }


def evaluate_lock_entries(
    entries: Sequence[LockEntry],
    signature: JudgeSignature,
    requirements: CertificationRequirements,
    *,
    any_version: bool = False,
) -> Certification:
    """`any_version` ignores what only a call reveals, for a check before any call is made."""
    project, mode = requirements.project, signature.mode
    scope = project, requirements.criterion.name, mode
    certifications = [
        _evaluate_entry(entry, _hide_unobserved(signature, entry) if any_version else signature, requirements)
        for entry in reversed(entries)
        if (entry.name, entry.criterion, entry.signature.mode) == scope
    ]
    if not certifications:
        return Certification(project, mode, CertificationProblem.NO_ENTRY)
    # Once the version is known, the latest matching entry decides, even if an earlier one passed.
    return min(certifications, key=lambda found: (len(found.changes), any_version and not found.is_certified))


def _hide_unobserved(signature: JudgeSignature, entry: LockEntry) -> JudgeSignature:
    """Only a call shows the version, and that a model rejects `temperature`."""
    temperature = None if entry.signature.temperature is None else signature.temperature
    version = signature.version if signature.provider == "python" else entry.signature.version
    return replace(signature, version=version, temperature=temperature)


def _evaluate_entry(
    entry: LockEntry, signature: JudgeSignature, requirements: CertificationRequirements
) -> Certification:
    project, mode = requirements.project, signature.mode
    if changes := signature.find_changes(entry.signature):
        return Certification(project, mode, CertificationProblem.SIGNATURE_CHANGED, changes=tuple(changes))
    problems = _find_audit_problems(entry.audit, requirements) | _find_calibration_problems(
        entry.calibration, requirements.limits
    )
    problem, names = next(iter(problems.items()), (None, []))
    return Certification(project, mode, problem, entry, figure_names=tuple(names))


def _find_audit_problems(
    audit: LockRecord | None, requirements: CertificationRequirements
) -> dict[CertificationProblem, list[str]]:
    if audit is None:
        return {CertificationProblem.NOT_AUDITED: []}
    if audit.verdict == "fail" or list_figures(audit, "fail"):
        return {CertificationProblem.AUDIT_FAILED: list_figures(audit, "fail")}
    if audit.verdict != "pass":
        return {CertificationProblem.AUDIT_INCONCLUSIVE: list_figures(audit, "inconclusive")}
    criterion, limits = requirements.criterion, requirements.limits
    waived_probes = find_waived_probes(criterion, requirements.judge)
    thresholds = {
        probe.name: probe.build_spec(criterion.mode, limits).threshold
        for probe in PROBES
        if probe.name not in waived_probes
    }
    if limits.cost is not None:
        thresholds["cost"] = Threshold(limit=limits.cost, at_least=False)
    is_padding_needed = requirements.has_paddable_answers and "padding" not in waived_probes
    problems = {
        CertificationProblem.AUDIT_LIMIT_NOT_MET: _list_unmet_limits(audit, thresholds),
        CertificationProblem.PROBE_NO_LONGER_WAIVED: _exclude_names(
            list_figures(audit, "waived"), waived_probes
        ),
        CertificationProblem.PADDING_NOT_MEASURED: (
            _exclude_names(["padding"], {*list_figures(audit, "pass")}) if is_padding_needed else []
        ),
    }
    return {problem: names for problem, names in problems.items() if names}


def _find_calibration_problems(
    calibration: LockRecord | None, limits: LimitsConfig
) -> dict[CertificationProblem, list[str]]:
    if calibration is None:
        return {CertificationProblem.NOT_CALIBRATED: []}
    if calibration.verdict == "fail":
        return {CertificationProblem.CALIBRATION_FAILED: list_figures(calibration, "fail")}
    if calibration.verdict != "pass":
        return {CertificationProblem.CALIBRATION_INCONCLUSIVE: []}
    unmet_names = _list_unmet_limits(calibration, build_calibration_thresholds(limits))
    return {CertificationProblem.CALIBRATION_LIMIT_NOT_MET: unmet_names} if unmet_names else {}


def _exclude_names(names: Sequence[str], excluded_names: Set[str]) -> list[str]:
    return [name for name in names if name not in excluded_names]


def _list_unmet_limits(record: LockRecord, thresholds: Mapping[str, Threshold]) -> list[str]:
    return [
        name
        for name in list_figures(record, "pass")
        if name in thresholds and not _is_limit_met(record.figures[name], thresholds[name])
    ]


def _is_limit_met(figure: LockedFigure, threshold: Threshold) -> bool:
    """A figure that passed a looser limit may rest on a smaller sample, so it must pass on its interval."""
    if figure.estimate is None:
        return True
    was_limit_looser = figure.limit is not None and not threshold.is_met_by(figure.limit)
    pass_margin = threshold.pass_margin if was_limit_looser or threshold.pass_margin else inf
    threshold = replace(
        threshold, pass_margin=pass_margin + _ROUNDING_TOLERANCE, tolerance=_ROUNDING_TOLERANCE
    )
    return threshold.evaluate_estimate(figure.estimate).status == "pass"

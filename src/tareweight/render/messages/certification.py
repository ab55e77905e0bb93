"""Sentences about the lockfile."""

from collections.abc import Iterable, Sequence
from typing import Final

from tareweight.core.formatting import format_list
from tareweight.core.signature import SignatureChange
from tareweight.metrics.certification import Certification, CertificationProblem
from tareweight.metrics.lock_records import UnresolvedFailure
from tareweight.render.messages.common import ResultText
from tareweight.store.lockfile import LOCKFILE_NAME

_PROBLEMS: Final = {
    CertificationProblem.RECORDED_VERDICTS: (
        "recorded verdicts cannot carry a gate, since nothing shows which judge gave them"
    ),
    CertificationProblem.UNVERSIONED_FUNCTION: "a function needs a `version` before it can be locked",
    CertificationProblem.NO_ENTRY: (
        LOCKFILE_NAME + " has no audit or calibration of a {mode} judge named '{project}'"
    ),
    CertificationProblem.SIGNATURE_CHANGED: "{changes} changed since the judge was locked",
    CertificationProblem.NOT_AUDITED: "the judge has not been audited",
    CertificationProblem.AUDIT_FAILED: "the judge failed its audit",
    CertificationProblem.AUDIT_INCONCLUSIVE: "the judge's audit was inconclusive, and needs more items",
    CertificationProblem.AUDIT_LIMIT_NOT_MET: (
        "the judge's audit does not show that it meets the config's current limit on {names}"
    ),
    CertificationProblem.PROBE_NO_LONGER_WAIVED: (
        "the judge's audit left out {names}, which the config no longer waives"
    ),
    CertificationProblem.PADDING_NOT_MEASURED: (
        "the judge's audit had no answer that could be padded, and these answers can be"
    ),
    CertificationProblem.NOT_CALIBRATED: "the judge has not been calibrated",
    CertificationProblem.CALIBRATION_FAILED: "the judge failed its calibration",
    CertificationProblem.CALIBRATION_INCONCLUSIVE: "the judge's calibration was inconclusive",
    CertificationProblem.CALIBRATION_LIMIT_NOT_MET: (
        "the judge's calibration does not meet the config's current limit on {names}"
    ),
}
_UNQUOTED_FIELDS: Final = (
    "prompt",
    "rubric",
    "address",
    "source",
    "options",
    "members",
)  # too long, or only a digest


def describe_certification_problem(certification: Certification) -> str:
    """Return a clause that says why an uncertified judge may not gate."""
    assert certification.problem is not None
    return _PROBLEMS[certification.problem].format(
        mode=certification.mode,
        project=certification.project,
        changes=describe_signature_changes(certification.changes),
        names=format_list([f"`{name}`" for name in certification.figure_names]),
    )


def describe_gate_readiness(certification: Certification) -> str:
    if certification.is_certified:
        return f"Commit {LOCKFILE_NAME}: this judge may now gate."
    return f"It cannot gate yet, as {describe_certification_problem(certification)}."


def describe_unresolved_failures(command: str, failures: Sequence[UnresolvedFailure]) -> ResultText:
    """`command` is "audit" or "calibration"."""
    comparisons = format_list(
        [
            f"{failure.name} (n={failure.earlier_count:,} then, {failure.current_count:,} now)"
            for failure in failures
        ]
    )
    return ResultText(
        f"This judge's failed {command} stands, since these data give less evidence: {comparisons}.",
        [f"Repeat the {command} on the data that it failed on, or change the judge: `tare tune` can help."],
    )


def describe_signature_changes(changes: Iterable[SignatureChange]) -> str:
    """Return a noun phrase, such as "the rubric and the version (was 1, now 2)"."""
    return format_list([_describe_change(change) for change in changes])


def _describe_change(change: SignatureChange) -> str:
    if change.field in _UNQUOTED_FIELDS:
        return f"the {change.field}"
    return f"the {change.field} (was {change.before}, now {change.after})"

"""A judge's certification. `lock_evaluation` decides it, and only that module imports the probes."""

from dataclasses import dataclass
from enum import StrEnum, auto

from tareweight.core.signature import SignatureChange
from tareweight.core.verdicts import Mode
from tareweight.store.lockfile import LockEntry, LockRecord


class CertificationProblem(StrEnum):
    RECORDED_VERDICTS = auto()
    UNVERSIONED_FUNCTION = auto()
    NO_ENTRY = auto()
    SIGNATURE_CHANGED = auto()
    NOT_AUDITED = auto()
    AUDIT_FAILED = auto()
    AUDIT_INCONCLUSIVE = auto()
    AUDIT_LIMIT_NOT_MET = auto()
    PROBE_NO_LONGER_WAIVED = auto()
    PADDING_NOT_MEASURED = auto()
    NOT_CALIBRATED = auto()
    CALIBRATION_FAILED = auto()
    CALIBRATION_INCONCLUSIVE = auto()
    CALIBRATION_LIMIT_NOT_MET = auto()


@dataclass(frozen=True)
class Certification:
    """`problem` is why the judge may not gate a release, or None if it may."""

    project: str
    mode: Mode
    problem: CertificationProblem | None
    entry: LockEntry | None = None  # the entry with the judge's signature
    changes: tuple[SignatureChange, ...] = ()  # from the closest entry, if none has that signature
    figure_names: tuple[str, ...] = ()  # the findings or metrics behind `problem`

    @property
    def is_certified(self) -> bool:
        return self.problem is None

    @property
    def covered_probes(self) -> frozenset[str]:
        """The probes that the locked audit passed."""
        return frozenset(list_figures(self.entry.audit if self.entry else None, "pass"))


def list_figures(record: LockRecord | None, status: str) -> list[str]:
    return [name for name, figure in record.figures.items() if figure.status == status] if record else []
